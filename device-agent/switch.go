package agent

import (
	"context"
	"time"
)

// A timedSwitch keeps the firmware in step with the timed commands of one name.
type timedSwitch struct {
	Timed
	begun  *entry             // the last command passed to Begin in this run, unless End has followed
	cancel context.CancelFunc // of the Begin or End in progress, or nil
}

// dueSwitches returns the calls to Begin and End that bring the firmware to
// what should be in force.
func (a *Agent) dueSwitches(now time.Time) (work []func()) {
	for name, s := range a.switches {
		due, acting := a.ledger.inForce(name, now)
		switch {
		case s.cancel != nil:
			if due != s.begun {
				s.cancel()
			}
		case due != nil && due != s.begun:
			if acting != nil {
				a.ledger.setActing(acting, false)
			}
			a.ledger.setActing(due, true)
			s.begun = due
			work = append(work, a.prepareSwitch(s, s.Begin, due))
		case due == nil && acting != nil:
			s.begun = nil
			work = append(work, a.prepareSwitch(s, s.End, acting))
		}
	}
	return work
}

func (l *ledger) setActing(e *entry, acting bool) {
	e.Acting = acting
	l.touch(e)
}

func (a *Agent) prepareSwitch(s *timedSwitch, flip func(context.Context, Command), e *entry) func() {
	ctx, cancel := context.WithCancel(a.ctx)
	s.cancel = cancel
	return func() {
		defer cancel()
		if err := contain(func() error { flip(ctx, e.Command); return nil }); err != nil {
			a.log.Error("a timed command did not begin or end", "command", e.ID, "error", err)
		}
		a.update(func(time.Time) {
			s.cancel = nil
			if ctx.Err() != nil {
				s.begun = nil // it may have been cut short, so a Begin or End must follow
			} else if s.begun == nil {
				a.ledger.setActing(e, false)
			}
		})
	}
}
