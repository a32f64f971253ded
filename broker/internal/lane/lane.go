// Package lane commits work in groups: all that arrives during one commit joins the next.
package lane

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	maxBatch = 16_384

	firstRetry = 50 * time.Millisecond
	lastRetry  = time.Second

	// drainTime is how long a stopping lane goes on committing what it holds.
	drainTime = 2 * time.Second
)

// Config says what a lane does with its items.
type Config[T any] struct {
	// Limit is how many items may wait before Add blocks.
	Limit int

	// Pace, if it is set, spaces the commits of the lanes that share it, so that each holds more.
	Pace *rate.Limiter

	// Commit stores a batch. After an error it is called again, so an item is
	// never dropped while its sender waits for it. It must not keep the slice.
	Commit func(ctx context.Context, batch []T) error

	// Abandoned picks the items that are not worth keeping while commits fail. It must not call the lane.
	Abandoned func(T) bool

	// Failed is told of the first error of each batch.
	Failed func(error)

	// Committed, if set, is told how long the oldest item of each batch waited.
	Committed func(seconds float64)
}

// A Lane commits items in the order in which they were added.
type Lane[T any] struct {
	config Config[T]

	mu      sync.Mutex
	changed sync.Cond
	queue   []batch[T] // none is empty
	waiting int        // items in the queue
	spare   []T        // the room of the last batch, for the next
	stopped bool

	committingSince time.Time // that of the batch being committed; zero if there is none
}

type batch[T any] struct {
	items []T
	since time.Time // when the first came
}

func New[T any](config Config[T]) *Lane[T] {
	l := &Lane[T]{config: config}
	l.changed.L = &l.mu
	return l
}

// Add queues an item, and waits for room if need be. A stopped lane ignores it.
func (l *Lane[T]) Add(item T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.waiting >= l.config.Limit && !l.stopped {
		l.changed.Wait()
	}
	if l.stopped {
		return
	}
	if len(l.queue) == 0 || len(l.queue[len(l.queue)-1].items) == maxBatch {
		l.queue, l.spare = append(l.queue, batch[T]{l.spare, time.Now()}), nil
		l.changed.Broadcast()
	}
	last := &l.queue[len(l.queue)-1]
	last.items = append(last.items, item)
	l.waiting++
}

// Lag returns the age of the oldest item that is not yet committed.
func (l *Lane[T]) Lag() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case !l.committingSince.IsZero():
		return time.Since(l.committingSince)
	case len(l.queue) > 0:
		return time.Since(l.queue[0].since)
	}
	return 0
}

// Run commits until ctx ends, and then for a moment more, to empty the lane.
func (l *Lane[T]) Run(ctx context.Context) {
	committing, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	context.AfterFunc(ctx, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.stopped = true
		l.changed.Broadcast()
		time.AfterFunc(drainTime, giveUp)
	})

	for l.await() && committing.Err() == nil {
		if l.config.Pace != nil {
			_ = l.config.Pace.Wait(ctx) // a stopping lane does not wait
		}
		items := l.take()
		l.commit(committing, items)
		l.release(items)
	}
}

// await waits for an item. It returns false once the lane is stopped and empty.
func (l *Lane[T]) await() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.waiting == 0 && !l.stopped {
		l.changed.Wait()
	}
	return l.waiting > 0
}

func (l *Lane[T]) take() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	first := l.queue[0]
	l.queue = slices.Delete(l.queue, 0, 1)
	l.waiting -= len(first.items)
	l.committingSince = first.since
	l.changed.Broadcast()
	return first.items
}

// release keeps a batch's room, which would otherwise be most of a broadcast's garbage.
func (l *Lane[T]) release(items []T) {
	clear(items)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spare, l.committingSince = items[:0], time.Time{}
}

func (l *Lane[T]) commit(ctx context.Context, items []T) {
	for pause := firstRetry; len(items) > 0; pause = min(2*pause, lastRetry) {
		err := l.config.Commit(ctx, items)
		if err == nil {
			if l.config.Committed != nil {
				l.config.Committed(l.Lag().Seconds())
			}
			return
		}
		if pause == firstRetry {
			l.config.Failed(err)
		} else {
			l.dropAbandoned()
		}
		select {
		case <-time.After(pause):
			items = slices.DeleteFunc(items, l.config.Abandoned)
		case <-ctx.Done():
			return
		}
	}
}

// dropAbandoned keeps a long failure from filling the lane with the copies
// that senders leave behind each time that they reconnect and send again.
func (l *Lane[T]) dropAbandoned() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = 0
	for i := range l.queue {
		b := &l.queue[i]
		b.items = slices.DeleteFunc(b.items, l.config.Abandoned)
		l.waiting += len(b.items)
	}
	l.queue = slices.DeleteFunc(l.queue, func(b batch[T]) bool { return len(b.items) == 0 })
	l.changed.Broadcast()
}
