package background

import (
	"context"
	"errors"
	"slices"
	"time"
)

const (
	commitTimeout = 10 * time.Second

	firstRetry = 50 * time.Millisecond
	lastRetry  = time.Second
)

// commit stores items in order. Each failure halves how many it tries at once, in case
// they are too much or one is at fault, and each success doubles that again.
func (g *GroupCommit[T]) commit(ctx context.Context, items []T) {
	failed, pause := false, firstRetry
	for count := len(items); len(items) > 0 && ctx.Err() == nil; count = min(count, len(items)) {
		err := g.try(ctx, items[:count])
		if err == nil {
			g.noteProgress()
			items, count, pause = items[count:], 2*count, firstRetry
			continue
		}
		if failed {
			g.dropAbandoned()
		} else {
			g.config.Failed(err)
		}
		// A store that refuses an item is working, so the search for that item need not pause.
		if count == 1 || !errors.Is(err, g.config.Unstorable) {
			Sleep(ctx, pause, nil)
			items, pause = slices.DeleteFunc(items, g.config.Abandoned), min(2*pause, lastRetry)
		}
		failed, count = true, (count+1)/2
	}
}

func (g *GroupCommit[T]) try(ctx context.Context, items []T) error {
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	err := g.config.Commit(ctx, items)
	if len(items) == 1 && err != nil && errors.Is(err, g.config.Unstorable) {
		return g.config.SetAside(ctx, items[0], err)
	}
	return err
}

func (g *GroupCommit[T]) noteProgress() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.progressAt = time.Now()
	if g.config.Committed != nil {
		g.config.Committed(g.lag().Seconds())
	}
}
