package store

import (
	"context"

	"golang.org/x/sync/semaphore"
)

type urgentKey struct{}

// Urgent marks the work under a context as an emergency's: the command itself, its replies,
// or its end. Such work waits for at most one transaction that is not so marked.
func Urgent(ctx context.Context) context.Context { return context.WithValue(ctx, urgentKey{}, true) }

// Routine undoes Urgent, for bulk work that an emergency leaves behind.
func Routine(ctx context.Context) context.Context { return context.WithValue(ctx, urgentKey{}, false) }

// IsUrgent reports whether ctx is an emergency's.
func IsUrgent(ctx context.Context) bool { return ctx.Value(urgentKey{}) == true }

// Turns admits writers one at a time, in the order of asking. Routine writers first
// pass a gate, so only one of them is ever ahead of an urgent one, and none starves.
type Turns struct{ gate, writer *semaphore.Weighted }

func NewTurns() Turns { return Turns{semaphore.NewWeighted(1), semaphore.NewWeighted(1)} }

// Take waits for the caller's turn, which lasts until it calls done.
func (t Turns) Take(ctx context.Context) (done func(), err error) {
	if IsUrgent(ctx) {
		return acquire(ctx, t.writer)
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
		return acquire(ctx, t.writer)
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

func acquire(ctx context.Context, room *semaphore.Weighted) (release func(), err error) {
	return func() { room.Release(1) }, room.Acquire(ctx, 1)
}
