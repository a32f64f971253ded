package agent

import (
	"cmp"
	"slices"
	"time"
)

type stage string

const (
	waiting  stage = "waiting"
	started  stage = "started"
	finished stage = "finished"
)

// An entry is all that the device knows of one command. Its JSON is the
// journal's format.
type entry struct {
	Command
	ReceivedAt time.Time `json:"received_at"`
	ExpiresAt  time.Time `json:"expires_at,omitzero"`
	Withdraws  string    `json:"withdraws,omitempty"` // the command that this one cancels or replaces
	Stage      stage     `json:"stage"`
	Withdrawn  bool      `json:"withdrawn,omitzero"`
	Outcome    outcome   `json:"outcome,omitzero"`
	Unsent     bool      `json:"unsent,omitzero"` // the server has not acknowledged Outcome

	// For timed commands.
	Acting     bool      `json:"acting,omitzero"`      // Begin may have been called, and End has not returned
	Share      float64   `json:"share,omitzero"`       // how far into resume_within this device resumes
	ReleaseAt  time.Time `json:"release_at,omitzero"`  // when it lets go, if nothing follows it
	RestoredBy uint64    `json:"restored_by,omitzero"` // the seq of the newest restore that withdrew it

	offered bool // Outcome has been sent on the present connection
	version int  // counts replies, so that a PUBACK settles only its own
}

func (e *entry) accepted() bool { return e.Outcome.Status == succeeded }

// A ledger holds the commands that the device remembers, and the rules by which
// they bear on each other. It has no I/O, clock or goroutine.
type ledger struct {
	entries []*entry          // in order of seq
	changed map[string]*entry // since the last commit; nil if forgotten
}

// reopen takes up the entries of an earlier run, and settles those whose
// handlers were cut off.
func (l *ledger) reopen(entries []*entry, repeatable func(name string) bool) {
	l.entries, l.changed = entries, map[string]*entry{}
	slices.SortFunc(l.entries, func(a, b *entry) int { return cmp.Compare(a.Seq, b.Seq) })
	for _, e := range l.entries {
		switch {
		case e.Stage != started:
		case repeatable(e.Name) && !e.Withdrawn:
			e.Stage = waiting
		default:
			l.finish(e, failure("interrupted"))
		}
	}
}

func (l *ledger) find(id string) *entry {
	for _, e := range l.entries {
		if e.ID == id {
			return e
		}
	}
	return nil
}

func (l *ledger) touch(e *entry) { l.changed[e.ID] = e }

// answer queues a reply.
func (l *ledger) answer(e *entry, o outcome) {
	e.Outcome, e.Unsent, e.offered = o, true, false
	e.version++
	l.touch(e)
}

func (l *ledger) finish(e *entry, o outcome) {
	e.Stage = finished
	l.answer(e, o)
}

// repeat answers a command that has arrived before with the reply that it got.
func (l *ledger) repeat(e *entry) {
	if e.Outcome.Status != "" {
		l.answer(e, e.Outcome)
	}
}

// add records a new command, withdraws the one that it names, and withdraws
// the command itself if that news came first. share is random, from 0 to 1.
func (l *ledger) add(d delivery, now time.Time, share float64) *entry {
	e := &entry{Command: d.Command, ReceivedAt: now, ExpiresAt: d.ExpiresAt, Withdraws: d.withdraws(), Stage: waiting}
	if e.timed() {
		e.Share = share
		e.ReleaseAt = e.EndsAt.Add(e.resumeDelay(e.Command))
	}
	at := 0
	for i, other := range l.entries {
		if other.Seq <= e.Seq {
			at = i + 1
		}
		if other.ID == e.Withdraws {
			l.withdraw(other, now)
		}
		if other.Withdraws == e.ID || other.accepted() && other.restores(e) {
			l.withdraw(e, now)
		}
	}
	l.entries = slices.Insert(l.entries, at, e)
	l.touch(e)
	return e
}

// overtaken reports whether e is a setting that a later one has overwritten.
func (l *ledger) overtaken(e *entry) bool {
	return e.setting() && slices.ContainsFunc(l.entries, func(other *entry) bool {
		return other.accepted() && other.overwrites(e)
	})
}

// overwrites reports whether e and other set the same value, and e comes later.
// The higher seq does, unless the lower was scheduled for a time after it.
func (e *entry) overwrites(other *entry) bool {
	switch {
	case e == other || e.Name != other.Name || !e.setting():
		return false
	case e.Seq > other.Seq:
		return !other.StartsAt.After(cmp.Or(e.StartsAt, e.ReceivedAt))
	default:
		return e.StartsAt.After(cmp.Or(other.StartsAt, other.ReceivedAt))
	}
}

// nextReply returns the entry whose reply should be sent next, or nil.
func (l *ledger) nextReply() *entry {
	var next *entry
	for _, e := range l.entries {
		if e.Unsent && !e.offered && (next == nil || e.Emergency && !next.Emergency) {
			next = e
		}
	}
	return next
}
