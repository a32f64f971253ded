package store

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/devicetype"
	"github.com/kingfleet/kingfleet/internal/store/commandrules"
)

type urgentKey struct{}

// Urgent marks the work under a context as an emergency's: the command itself, its replies,
// or its end. Such work waits for at most one transaction that is not so marked.
func Urgent(ctx context.Context) context.Context { return context.WithValue(ctx, urgentKey{}, true) }

// Routine undoes Urgent, for bulk work that an emergency leaves behind.
func Routine(ctx context.Context) context.Context { return context.WithValue(ctx, urgentKey{}, false) }

// IsUrgent reports whether ctx is an emergency's.
func IsUrgent(ctx context.Context) bool { return ctx.Value(urgentKey{}) == true }

// toAccept makes ctx urgent for an emergency, and for a command that restores while any emergency is in force.
func (s *Store) toAccept(ctx context.Context, submission commandrules.Submission) context.Context {
	if submission.Command.Trait() == devicetype.Restores && !isEmergency(submission) {
		// If this read fails, so will the write, which says why.
		live, _ := s.ListCommands(Urgent(ctx), CommandQuery{Emergencies: true, Limit: 1})
		return urgentIf(ctx, len(live) > 0)
	}
	return urgentIf(ctx, isEmergency(submission))
}

// toChange makes ctx urgent if a command is an emergency.
func (s *Store) toChange(ctx context.Context, id string) context.Context {
	record, err := s.Command(Urgent(ctx), id)
	return urgentIf(ctx, err == nil && record.Priority == command.Emergency)
}

func urgentIf(ctx context.Context, urgent bool) context.Context {
	if urgent {
		return Urgent(ctx)
	}
	return ctx
}

func isEmergency(s commandrules.Submission) bool { return s.Command.Priority == command.Emergency }

// Turns admits writers one at a time, in the order of asking. Routine writers first
// pass a gate, so only one of them is ever ahead of an urgent one, and none starves.
type Turns struct{ gate, writer *semaphore.Weighted }

func NewTurns() Turns { return Turns{semaphore.NewWeighted(1), semaphore.NewWeighted(1)} }

// Take waits for the caller's turn, which lasts until it calls done.
func (t Turns) Take(ctx context.Context) (done func(), err error) {
	if IsUrgent(ctx) {
		return t.takeUrgently(ctx)
	}
	if err := t.takeBoth(ctx); err != nil {
		return nil, err
	}
	return func() { t.writer.Release(1); t.gate.Release(1) }, nil
}

// TakeBeside is Take for writers that go on to queue for a lock elsewhere. A routine one lets the urgent
// ones that are here go first, but keeps no later one waiting, so there may be one of each kind at a time.
func (t Turns) TakeBeside(ctx context.Context) (done func(), err error) {
	if IsUrgent(ctx) {
		return t.takeUrgently(ctx)
	}
	if err := t.takeBoth(ctx); err != nil {
		return nil, err
	}
	t.writer.Release(1)
	return func() { t.gate.Release(1) }, nil
}

func (t Turns) takeBoth(ctx context.Context) error {
	if err := t.gate.Acquire(ctx, 1); err != nil {
		return err
	}
	err := t.writer.Acquire(ctx, 1)
	if err != nil {
		t.gate.Release(1)
	}
	return err
}

// Like the cores, these belong to the whole process.
var (
	urgentWriters atomic.Int32 // that have a turn, or wait for one
	gaveWayAt     atomic.Int64 // Unix nanoseconds
)

func (t Turns) takeUrgently(ctx context.Context) (done func(), err error) {
	urgentWriters.Add(1)
	if err := t.writer.Acquire(ctx, 1); err != nil {
		urgentWriters.Add(-1)
		return nil, err
	}
	return func() { t.writer.Release(1); urgentWriters.Add(-1) }, nil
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
