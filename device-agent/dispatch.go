package agent

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"
)

const (
	// runningAfter is how long a handler may take before the server is told
	// that it is running.
	runningAfter = time.Second

	// checkpointInterval is how often the time is journaled while a command
	// waits on the clock. It is what a power cut costs a device that has none.
	checkpointInterval = time.Minute
)

// Why a handler's context ended.
var (
	errWithdrawn   = errors.New("withdrawn by the server")
	errOverwritten = errors.New("stopped for an emergency that overwrites it")
)

// A call is a handler in progress.
type call struct {
	cancel   context.CancelCauseFunc
	ordinary bool // it holds the lane that ordinary commands share
}

// receive takes one transmission of a command. It reports whether that may be
// acknowledged: it is in the journal, or cannot be taken.
func (a *Agent) receive(payload []byte) bool {
	d, err := parseDelivery(payload)
	if err != nil {
		a.log.Warn("ignored a command that cannot be read", "error", err)
		return true
	}
	if !d.SentAt.IsZero() {
		a.clock.Observe(d.SentAt)
	}
	fits := true
	stored := a.update(func(now time.Time) {
		if e := a.ledger.find(d.ID); e != nil {
			a.ledger.repeat(e)
		} else if fits = a.ledger.makeRoom(d, now); fits {
			a.admit(a.ledger.add(d, now, rand.Float64()), now)
		}
	})
	if !fits {
		// With no reply, the server sends it again on the next connection. With
		// no acknowledgment, it would block the way for an emergency.
		a.log.Warn("left a command with the server, as the journal is full of unfinished ones", "command", d.ID)
	}
	return stored
}

// admit answers a new command at once if no handler will.
func (a *Agent) admit(e *entry, now time.Time) {
	switch {
	case e.Name == nameCancel:
		a.ledger.finish(e, outcome{Status: succeeded})
	case e.Withdrawn:
	case !e.ExpiresAt.IsZero() && !now.Before(e.ExpiresAt), e.timed() && !now.Before(e.EndsAt):
		a.ledger.finish(e, failure("expired"))
	default:
		a.failIfUnfit(e)
	}
}

func (a *Agent) failIfUnfit(e *entry) bool {
	err := a.handlers[e.Name].check(e.Command)
	if err != nil {
		a.ledger.finish(e, failure(err.Error()))
	}
	return err != nil
}

// update applies a change to the ledger, and reports whether it was journaled.
func (a *Agent) update(change func(now time.Time)) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.journal.err != nil {
		return false
	}
	now := a.Now()
	change(now)
	return a.advance(now)
}

// advance decides what is due, journals that, and only then sets it going. It
// reports whether the journal took the write.
func (a *Agent) advance(now time.Time) bool {
	if a.ctx.Err() != nil {
		return a.commit()
	}
	work := append(a.dueCalls(now), a.dueSwitches(now)...)
	if !a.commit() {
		return false
	}
	for _, f := range work {
		a.work.Go(f)
	}
	if next := a.ledger.nextChange(now); !next.IsZero() {
		a.alarm.Reset(min(next.Sub(a.Now()), checkpointInterval))
	} else {
		a.alarm.Stop()
	}
	a.wakeSender()
	return true
}

// commit writes the ledger's changes, and stops the agent if it cannot.
func (a *Agent) commit() bool {
	err := a.journal.write(a.ledger.changed, a.clock.Mark())
	clear(a.ledger.changed)
	if err != nil {
		a.fail(err)
	}
	return err == nil
}

// dueCalls marks as started each command whose turn has come, and returns the
// work of running them.
func (a *Agent) dueCalls(now time.Time) (work []func()) {
	for _, e := range a.ledger.entries {
		// A timed command is accepted ahead of its start.
		h := a.handlers[e.Name]
		if e.Stage != waiting || !h.timed && now.Before(e.StartsAt) {
			continue
		}
		ordinary := !e.Emergency && !h.timed
		switch {
		case e.Name == nameRestore:
			a.ledger.restore(e, now)
		case a.blocked(e, ordinary):
		case a.failIfUnfit(e): // new firmware may have dropped the handler
		case a.ledger.overtaken(e):
			a.ledger.finish(e, outcome{Status: succeeded, Reason: "a later " + e.Name + " has taken its place"})
		default:
			work = append(work, a.prepareCall(e, h.run, ordinary))
		}
	}
	for e, c := range a.calls {
		if e.Withdrawn {
			c.cancel(errWithdrawn)
		}
	}
	return work
}

// blocked reports whether e must wait for a handler in progress. Two writers of
// one setting never overlap, or the older could finish last; instead the older
// is told to stop.
func (a *Agent) blocked(e *entry, ordinary bool) (blocked bool) {
	for other, c := range a.calls {
		if e.Emergency && e.overwrites(other) {
			c.cancel(errOverwritten)
		}
		blocked = blocked || ordinary && c.ordinary || e.setting() && e.Name == other.Name
	}
	return blocked
}

func (a *Agent) prepareCall(e *entry, run Handler, ordinary bool) func() {
	ctx, cancel := context.WithCancelCause(a.ctx)
	a.calls[e] = &call{cancel: cancel, ordinary: ordinary}
	e.Stage = started
	a.ledger.touch(e)
	return func() {
		defer cancel(nil)
		report := sync.OnceFunc(func() { a.reportRunning(e) })
		slow := time.AfterFunc(runningAfter, report)
		defer slow.Stop()

		var result any
		err := contain(func() (err error) {
			result, err = run(context.WithValue(ctx, runningKey{}, report), e.Command)
			return err
		})
		if err != nil && a.ctx.Err() != nil {
			return // cut off by the agent's stop, which the next run treats as a power cut
		}
		if errors.Is(err, context.Canceled) && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		o := outcomeOf(result, err)
		a.update(func(time.Time) {
			delete(a.calls, e)
			a.ledger.finish(e, o)
		})
	}
}

type runningKey struct{}

// Running replies running now, for the [Handler] that was given ctx. Without
// it, the agent does so once the handler has taken a second.
func Running(ctx context.Context) {
	if report, ok := ctx.Value(runningKey{}).(func()); ok {
		report()
	}
}

func (a *Agent) reportRunning(e *entry) {
	a.update(func(time.Time) {
		if e.Stage == started {
			a.ledger.answer(e, outcome{Status: running})
		}
	})
}
