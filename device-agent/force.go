package agent

import "time"

// withdrawalGrace is the least time for which a canceled or replaced command
// goes on acting. A restore or a successor sent along with the cancel may be
// just behind it, and must find the device still held.
const withdrawalGrace = 2 * time.Second

// withdraw keeps e from acting. One that never ran gets no reply: the server
// has already given it a state.
func (l *ledger) withdraw(e *entry, now time.Time) {
	if e.Withdrawn {
		return
	}
	e.Withdrawn = true
	if e.Stage == waiting {
		e.Stage = finished
	}
	if now.Before(e.EndsAt) {
		e.ReleaseAt = now.Add(max(withdrawalGrace, e.resumeDelay(e.Command)))
	}
	l.touch(e)
}

func (e *entry) restores(other *entry) bool {
	return e.Name == nameRestore && other.Name == nameShed && other.Seq < e.Seq
}

// restore withdraws every shed before r. Its resume_within takes the place of
// theirs, but never holds the device for longer than they would have.
func (l *ledger) restore(r *entry, now time.Time) {
	for _, e := range l.entries {
		if r.restores(e) && e.RestoredBy < r.Seq {
			due := e.releaseWithout(now)
			l.withdraw(e, now)
			if e.RestoredBy, e.ReleaseAt = r.Seq, now.Add(e.resumeDelay(r.Command)); due.Before(e.ReleaseAt) {
				e.ReleaseAt = due
			}
			l.touch(e)
		}
	}
	l.finish(r, outcome{Status: succeeded})
}

// releaseWithout returns when a shed would let go but for a restore that arrives now. A
// cancel that has only just come is taken for the restore's own, which may go ahead of it.
func (e *entry) releaseWithout(now time.Time) time.Time {
	delay := e.resumeDelay(e.Command)
	canceledAt := e.ReleaseAt.Add(-max(withdrawalGrace, delay))
	if e.Withdrawn && (e.RestoredBy != 0 || now.Sub(canceledAt) > withdrawalGrace) {
		return e.ReleaseAt
	}
	return e.EndsAt.Add(delay)
}

// resumeDelay is this device's part of the resume_within of cmd.
func (e *entry) resumeDelay(cmd Command) time.Duration {
	within, _ := cmd.resumeWithin() // a command with a bad one fails, and never acts
	return time.Duration(e.Share * float64(within))
}

// current reports whether now is within a timed command that still stands.
func (e *entry) current(now time.Time) bool {
	return !e.Withdrawn && !now.Before(e.StartsAt) && now.Before(e.EndsAt)
}

// inForce returns the timed command called name that should act now, and the
// one that the device was last told to begin. Either may be nil.
func (l *ledger) inForce(name string, now time.Time) (due, acting *entry) {
	successorUndecided := false
	for _, e := range l.entries {
		if e.Name != name {
			continue
		}
		if e.Acting {
			acting = e
		}
		switch {
		case !e.current(now):
		case e.Stage != finished:
			successorUndecided = true
		case e.accepted() && (due == nil || e.Emergency || !due.Emergency):
			due = e
		}
	}
	if due == nil && acting != nil && !now.Before(acting.StartsAt) {
		if now.Before(acting.ReleaseAt) || successorUndecided && now.Before(acting.EndsAt) {
			due = acting
		}
	}
	return due, acting
}

// nextChange returns the first moment after now at which a command starts,
// ends or lets go. It is zero if there is none.
func (l *ledger) nextChange(now time.Time) time.Time {
	var next time.Time
	consider := func(times ...time.Time) {
		for _, t := range times {
			if t.After(now) && (next.IsZero() || t.Before(next)) {
				next = t
			}
		}
	}
	for _, e := range l.entries {
		if e.Acting {
			consider(e.EndsAt, e.ReleaseAt)
		}
		if e.Stage == waiting || e.timed() && e.accepted() && !e.Withdrawn {
			consider(e.StartsAt)
		}
	}
	return next
}
