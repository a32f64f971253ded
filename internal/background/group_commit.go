package background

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

	// drainTime is how long a stopping queue goes on committing what it holds.
	drainTime = 2 * time.Second
)

// GroupCommitConfig says what a GroupCommit does with its items.
type GroupCommitConfig[T any] struct {
	// Size returns about how many bytes an item holds, always the same and never 0.
	Size func(T) int

	// QueueBytes is how much may wait before Add blocks. Small items and large ones each have that much.
	QueueBytes int

	// BatchBytes bounds one commit, unless that is of a single item.
	BatchBytes int

	// Pace, if it is set, spaces the commits of the queues that share it, so that each holds more.
	Pace *rate.Limiter

	// Commit stores a batch, or none of it. After an error it is called again with a part,
	// so an item is never dropped while its sender waits for it. It must not keep the slice.
	Commit func(ctx context.Context, batch []T) error

	// The next four matter only if Commit can fail.

	// Unstorable is the error with which a store that works refuses an item for good.
	Unstorable error
	// SetAside takes the place of Commit for an item that alone has failed with Unstorable.
	SetAside func(ctx context.Context, item T, cause error) error

	// Abandoned picks the items that are not worth keeping while commits fail. It must not call the queue.
	Abandoned func(T) bool

	// Failed is told of the first error of each batch.
	Failed func(error)

	// Committed, if set, is told how long the oldest item of each batch waited.
	Committed func(seconds float64)
}

// A GroupCommit commits work in groups: all that arrives during one commit joins the next, in the order
// of arrival. Its queue and each of its batches are bounded in bytes, and each commit in time.
// Use it with Add and Run, or with Offer alone.
type GroupCommit[T any] struct {
	config GroupCommitConfig[T]

	smallRoom, largeRoom *semaphore.Weighted
	open                 context.Context
	stop                 context.CancelFunc

	mu       sync.Mutex
	changed  sync.Cond
	queue    []batch[T] // none is empty
	spare    []T        // the room of the last batch, for the next
	draining bool       // by the goroutine of Offer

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

func NewGroupCommit[T any](config GroupCommitConfig[T]) *GroupCommit[T] {
	g := &GroupCommit[T]{
		config:    config,
		smallRoom: semaphore.NewWeighted(int64(config.QueueBytes)),
		largeRoom: semaphore.NewWeighted(int64(config.QueueBytes)),
	}
	g.open, g.stop = context.WithCancel(context.Background())
	g.changed.L = &g.mu
	return g
}

func (g *GroupCommit[T]) loadOf(item T) load {
	size := g.config.Size(item)
	if size <= smallItem {
		return load{small: int64(size)}
	}
	return load{large: int64(min(size, g.config.QueueBytes))}
}

func (a load) bytes() int64 { return a.small + a.large }

// Add queues an item, and waits its turn for room if need be. A stopped queue ignores it.
func (g *GroupCommit[T]) Add(item T) {
	need := g.loadOf(item)
	if g.roomFor(need).Acquire(g.open, need.bytes()) != nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.enqueue(item, need)
}

// Offer queues an item, unless there is no room. It commits on a goroutine that lasts while there is work.
func (g *GroupCommit[T]) Offer(item T) bool {
	need := g.loadOf(item)
	if !g.roomFor(need).TryAcquire(need.bytes()) {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.enqueue(item, need); !g.draining {
		g.draining = true
		go func() {
			for g.keepDraining() {
				g.commitNext(context.Background())
			}
		}()
	}
	return true
}

func (g *GroupCommit[T]) keepDraining() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.draining = len(g.queue) > 0
	return g.draining
}

func (g *GroupCommit[T]) roomFor(need load) *semaphore.Weighted {
	if need.large > 0 {
		return g.largeRoom
	}
	return g.smallRoom
}

func (g *GroupCommit[T]) enqueue(item T, need load) {
	if len(g.queue) == 0 || g.queue[len(g.queue)-1].load.bytes()+need.bytes() > int64(g.config.BatchBytes) {
		g.queue, g.spare = append(g.queue, batch[T]{items: g.spare, since: time.Now()}), nil
		g.changed.Signal()
	}
	last := &g.queue[len(g.queue)-1]
	last.items = append(last.items, item)
	last.load = load{last.load.small + need.small, last.load.large + need.large}
}

func (g *GroupCommit[T]) free(room load) {
	g.smallRoom.Release(room.small)
	g.largeRoom.Release(room.large)
}

// Lag returns the age of the oldest item that is not yet committed.
func (g *GroupCommit[T]) Lag() time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.lag()
}

// Stall returns how long items have waited while none was committed.
func (g *GroupCommit[T]) Stall() time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	return min(g.lag(), time.Since(g.progressAt))
}

func (g *GroupCommit[T]) lag() time.Duration {
	switch {
	case !g.committingSince.IsZero():
		return time.Since(g.committingSince)
	case len(g.queue) > 0:
		return time.Since(g.queue[0].since)
	}
	return 0
}

// Run commits until ctx ends, and then for a moment more, to empty the queue.
func (g *GroupCommit[T]) Run(ctx context.Context) {
	committing, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	context.AfterFunc(ctx, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.stop()
		g.changed.Signal()
		time.AfterFunc(drainTime, giveUp)
	})

	for g.await() && committing.Err() == nil {
		if g.config.Pace != nil {
			_ = g.config.Pace.Wait(ctx) // a stopping queue does not wait
		}
		g.commitNext(committing)
	}
}

func (g *GroupCommit[T]) commitNext(ctx context.Context) {
	items := g.take()
	g.commit(ctx, items)
	g.release(items)
}

// await waits for an item. It returns false once the queue is stopped and empty.
func (g *GroupCommit[T]) await() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	for len(g.queue) == 0 && g.open.Err() == nil {
		g.changed.Wait()
	}
	return len(g.queue) > 0
}

func (g *GroupCommit[T]) take() []T {
	g.mu.Lock()
	defer g.mu.Unlock()
	first := g.queue[0]
	g.queue = slices.Delete(g.queue, 0, 1)
	g.committingSince = first.since
	g.free(first.load)
	return first.items
}

// release keeps a batch's room, which would otherwise be most of a broadcast's garbage.
func (g *GroupCommit[T]) release(items []T) {
	clear(items)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.spare, g.committingSince = items[:0], time.Time{}
}

// dropAbandoned keeps a long failure from filling the queue with the copies
// that senders leave behind each time that they reconnect and send again.
func (g *GroupCommit[T]) dropAbandoned() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for i := range g.queue {
		b := &g.queue[i]
		b.items = slices.DeleteFunc(b.items, func(item T) bool {
			if !g.config.Abandoned(item) {
				return false
			}
			gone := g.loadOf(item)
			b.load = load{b.load.small - gone.small, b.load.large - gone.large}
			g.free(gone)
			return true
		})
	}
	g.queue = slices.DeleteFunc(g.queue, func(b batch[T]) bool { return len(b.items) == 0 })
}
