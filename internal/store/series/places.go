package series

import "context"

// places admit as many at a time as there are, in the order of asking.
type places chan struct{}

func (p places) take(ctx context.Context, work func() error) error {
	select {
	case p <- struct{}{}:
		defer func() { <-p }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p places) takeIf(ctx context.Context, needed bool, work func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if needed {
		return p.take(ctx, work)
	}
	return work()
}
