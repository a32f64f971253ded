// Package lane commits work in groups: all that arrives during one commit joins the next.
// Its queue and each of its batches are bounded in bytes, and each commit in time.
package lane

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

const (
	// smallItem is the size up to which an item has room that larger ones cannot fill.
	smallItem = 1 << 10

	// drainTime is how long a stopping lane goes on committing what it holds.
	drainTime = 2 * time.Second
)

// Config says what a lane does with its items.
type Config[T any] struct {
	// Size returns about how many bytes an item holds, always the same and never 0.
	Size func(T) int

	// QueueBytes is how much may wait before Add blocks. Small items and large ones each have that much.
	QueueBytes int

	// BatchBytes bounds one commit, unless that is of a single item.
	BatchBytes int

	// Pace, if it is set, spaces the commits of the lanes that share it, so that each holds more.
	Pace *rate.Limiter

	// Commit stores a batch, or none of it. After an error it is called again with a part,
	// so an item is never dropped while its sender waits for it. It must not keep the slice.
	Commit func(ctx context.Context, batch []T) error

	// SetAside takes the place of Commit for an item that alone has failed with store.ErrUnstorable.
	SetAside func(ctx context.Context, item T, cause error) error

	// Abandoned picks the items that are not worth keeping while commits fail. It must not call the lane.
	Abandoned func(T) bool

	// Failed is told of the first error of each batch.
	Failed func(error)

	// Committed, if set, is told how long the oldest item of each batch waited.
	Committed func(seconds float64)
}

// A Lane commits items in the order in which their calls of Add returned.
type Lane[T any] struct {
	config Config[T]

	smallRoom, largeRoom *semaphore.Weighted
	open                 context.Context
	stop                 context.CancelFunc

	mu      sync.Mutex
	changed sync.Cond
	queue   []batch[T] // none is empty
	spare   []T        // the room of the last batch, for the next

	committingSince time.Time // that of the batch being committed; zero if there is none
	progressAt      time.Time // of the last commit that worked
}

type batch[T any] struct {
	items []T
	load  load
	since time.Time // when the first came
}

// A load is the room that some items take.
type load struct{ small, large int64 }

func New[T any](config Config[T]) *Lane[T] {
	l := &Lane[T]{
		config:    config,
		smallRoom: semaphore.NewWeighted(int64(config.QueueBytes)),
		largeRoom: semaphore.NewWeighted(int64(config.QueueBytes)),
	}
	l.open, l.stop = context.WithCancel(context.Background())
	l.changed.L = &l.mu
	return l
}

func (l *Lane[T]) loadOf(item T) load {
	size := l.config.Size(item)
	if size <= smallItem {
		return load{small: int64(size)}
	}
	return load{large: int64(min(size, l.config.QueueBytes))}
}

func (a load) bytes() int64 { return a.small + a.large }

// Add queues an item, and waits its turn for room if need be. A stopped lane ignores it.
func (l *Lane[T]) Add(item T) {
	need, room := l.loadOf(item), l.smallRoom
	if need.large > 0 {
		room = l.largeRoom
	}
	if room.Acquire(l.open, need.bytes()) != nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.queue) == 0 || l.queue[len(l.queue)-1].load.bytes()+need.bytes() > int64(l.config.BatchBytes) {
		l.queue, l.spare = append(l.queue, batch[T]{items: l.spare, since: time.Now()}), nil
		l.changed.Signal()
	}
	last := &l.queue[len(l.queue)-1]
	last.items = append(last.items, item)
	last.load = load{last.load.small + need.small, last.load.large + need.large}
}

func (l *Lane[T]) free(room load) {
	l.smallRoom.Release(room.small)
	l.largeRoom.Release(room.large)
}

// Lag returns the age of the oldest item that is not yet committed.
func (l *Lane[T]) Lag() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lag()
}

// Stall returns how long items have waited while none was committed.
func (l *Lane[T]) Stall() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return min(l.lag(), time.Since(l.progressAt))
}

func (l *Lane[T]) lag() time.Duration {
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
		l.stop()
		l.changed.Signal()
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
	for len(l.queue) == 0 && l.open.Err() == nil {
		l.changed.Wait()
	}
	return len(l.queue) > 0
}

func (l *Lane[T]) take() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	first := l.queue[0]
	l.queue = slices.Delete(l.queue, 0, 1)
	l.committingSince = first.since
	l.free(first.load)
	return first.items
}

// release keeps a batch's room, which would otherwise be most of a broadcast's garbage.
func (l *Lane[T]) release(items []T) {
	clear(items)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.spare, l.committingSince = items[:0], time.Time{}
}

// dropAbandoned keeps a long failure from filling the lane with the copies
// that senders leave behind each time that they reconnect and send again.
func (l *Lane[T]) dropAbandoned() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range l.queue {
		b := &l.queue[i]
		b.items = slices.DeleteFunc(b.items, func(item T) bool {
			if !l.config.Abandoned(item) {
				return false
			}
			gone := l.loadOf(item)
			b.load = load{b.load.small - gone.small, b.load.large - gone.large}
			l.free(gone)
			return true
		})
	}
	l.queue = slices.DeleteFunc(l.queue, func(b batch[T]) bool { return len(b.items) == 0 })
}
