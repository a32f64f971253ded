package store

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// Turns admits writers one at a time, in the order of asking. Routine writers first
// pass a gate, so only one of them is ever ahead of an urgent one, and none starves.
type Turns struct{ gate, writer *semaphore.Weighted }

func NewTurns() Turns { return Turns{semaphore.NewWeighted(1), semaphore.NewWeighted(1)} }

// Take waits for the caller's turn, which lasts until it calls done.
func (t Turns) Take(ctx context.Context) (done func(), err error) {
	if IsUrgent(ctx) {
		return t.takeUrgently(ctx)
	}
	leaveGate, err := acquire(ctx, t.gate)
	if err != nil {
		return nil, err
	}
	leave, err := acquire(ctx, t.writer)
	if err != nil {
		leaveGate()
		return nil, err
	}
	return func() { leave(); leaveGate() }, nil
}

// TakeBeside is Take for writers that go on to queue for a lock elsewhere. A routine one lets the urgent
// ones that are here go first, but keeps no later one waiting, so there may be one of each kind at a time.
func (t Turns) TakeBeside(ctx context.Context) (done func(), err error) {
	if IsUrgent(ctx) {
		return t.takeUrgently(ctx)
	}
	if done, err = acquire(ctx, t.gate); err != nil {
		return nil, err
	}
	leave, err := acquire(ctx, t.writer)
	if err != nil {
		done()
		return nil, err
	}
	leave()
	return done, nil
}

// Like the cores, these belong to the whole process.
var (
	urgentWriters atomic.Int32 // that have a turn, or wait for one
	gaveWayAt     atomic.Int64 // Unix nanoseconds
)

func (t Turns) takeUrgently(ctx context.Context) (done func(), err error) {
	urgentWriters.Add(1)
	leave, err := acquire(ctx, t.writer)
	if err != nil {
		urgentWriters.Add(-1)
		return nil, err
	}
	return func() { leave(); urgentWriters.Add(-1) }, nil
}

// GiveWay pauses bulk work between its steps while urgent writers are at work. With every core busy, each of their
// round trips would wait out a time slice. Some work is done between pauses, so a stream of them only slows it.
func GiveWay() {
	const step, work, longest = 2 * time.Millisecond, 5 * time.Millisecond, 100 * time.Millisecond
	if urgentWriters.Load() == 0 || time.Since(time.Unix(0, gaveWayAt.Load())).Abs() < work {
		return
	}
	for paused := time.Duration(0); paused < longest && urgentWriters.Load() > 0; paused += step {
		time.Sleep(step)
	}
	gaveWayAt.Store(time.Now().UnixNano())
}

func acquire(ctx context.Context, room *semaphore.Weighted) (release func(), err error) {
	return func() { room.Release(1) }, room.Acquire(ctx, 1)
}
