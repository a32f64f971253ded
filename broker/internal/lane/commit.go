package lane

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/store"
)

const (
	commitTimeout = 10 * time.Second

	firstRetry = 50 * time.Millisecond
	lastRetry  = time.Second
)

// commit stores items in order. Each failure halves how many it tries at once, in case
// they are too much or one is at fault, and each success doubles that again.
func (l *Lane[T]) commit(ctx context.Context, items []T) {
	failed, pause := false, firstRetry
	for count := len(items); len(items) > 0 && ctx.Err() == nil; count = min(count, len(items)) {
		err := l.try(ctx, items[:count])
		if err == nil {
			l.noteProgress()
			items, count, pause = items[count:], 2*count, firstRetry
			continue
		}
		if failed {
			l.dropAbandoned()
		} else {
			l.config.Failed(err)
		}
		// A store that refuses an item is working, so the search for that item need not pause.
		if count == 1 || !errors.Is(err, store.ErrUnstorable) {
			select {
			case <-time.After(pause):
			case <-ctx.Done():
			}
			items, pause = slices.DeleteFunc(items, l.config.Abandoned), min(2*pause, lastRetry)
		}
		failed, count = true, (count+1)/2
	}
}

func (l *Lane[T]) try(ctx context.Context, items []T) error {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	err := l.config.Commit(ctx, items)
	if len(items) == 1 && errors.Is(err, store.ErrUnstorable) {
		return l.config.SetAside(ctx, items[0], err)
	}
	return err
}

func (l *Lane[T]) noteProgress() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.progressAt = time.Now()
	if l.config.Committed != nil {
		l.config.Committed(l.lag().Seconds())
	}
}
