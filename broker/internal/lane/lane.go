// Package lane commits work in groups: all that arrives during one commit joins the next.
package lane

import (
	"cmp"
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
	waiting []T
	stopped bool

	// When the oldest item came, of those that wait and of those being committed. Zero if there is none.
	waitingSince, batchSince time.Time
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
	for len(l.waiting) >= l.config.Limit && !l.stopped {
		l.changed.Wait()
	}
	if l.stopped {
		return
	}
	if l.waiting = append(l.waiting, item); len(l.waiting) == 1 {
		l.waitingSince = time.Now()
		l.changed.Broadcast()
	}
}

// Lag returns the age of the oldest item that is not yet committed.
func (l *Lane[T]) Lag() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	return now.Sub(cmp.Or(l.batchSince, l.waitingSince, now))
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

	for batch := []T(nil); l.await() && committing.Err() == nil; {
		if l.config.Pace != nil {
			_ = l.config.Pace.Wait(ctx) // a stopping lane does not wait
		}
		batch = l.take(batch)
		l.commit(committing, batch)
		clear(batch)
	}
}

// await waits for an item. It returns false once the lane is stopped and empty.
func (l *Lane[T]) await() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.batchSince = time.Time{}
	for len(l.waiting) == 0 && !l.stopped {
		l.changed.Wait()
	}
	return len(l.waiting) > 0
}

// take returns the next batch, and reuses the room of the last.
func (l *Lane[T]) take(last []T) []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	batch := l.waiting
	l.batchSince, l.waitingSince = l.waitingSince, time.Time{}
	if l.waiting = last[:0]; len(batch) > maxBatch {
		batch, l.waiting = slices.Clone(batch[:maxBatch]), batch[maxBatch:]
		l.waitingSince = time.Now() // their own times are not kept
	}
	l.changed.Broadcast()
	return batch
}

func (l *Lane[T]) commit(ctx context.Context, batch []T) {
	for pause := firstRetry; len(batch) > 0; pause = min(2*pause, lastRetry) {
		err := l.config.Commit(ctx, batch)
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
			batch = slices.DeleteFunc(batch, l.config.Abandoned)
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
	if l.waiting = slices.DeleteFunc(l.waiting, l.config.Abandoned); len(l.waiting) == 0 {
		l.waitingSince = time.Time{}
	}
	l.changed.Broadcast()
}
