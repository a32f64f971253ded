package command

import (
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
)

// An Ending is what withdrew a command from the last of its devices: a cancel, or a replacement.
type Ending struct {
	At         time.Time    `json:"at"`
	By         access.Actor `json:"by"` // zero where that is not on record
	ReplacedBy string       `json:"replaced_by,omitempty"`
}

// AsReplacement is the ending of the command whose place this one takes.
func (c *Command) AsReplacement() Ending {
	return Ending{At: c.CreatedAt, By: c.SentBy, ReplacedBy: c.ID}
}

// NoteEnding follows a withdrawal. One that leaves the command standing for some devices is not its ending.
func (r *Record) NoteEnding(ending Ending) {
	if r.Ledger.standing().IsEmpty() {
		r.Ending, r.Ending.At = ending, ending.At.UTC()
	}
}

// Ended reports whether the command was canceled or replaced, and how.
func (r *Record) Ended() (ending Ending, ended bool) {
	if !r.Ending.At.IsZero() {
		return r.Ending, true
	}
	// Format 1 kept no ending, but a command finished at the moment of its cancel.
	l := r.Ledger
	if r.Live() || r.aborted() || l.count(withdrawnSet) <= l.count(optedOutSet) || !l.standing().IsEmpty() {
		return Ending{}, false
	}
	return Ending{At: r.FinishedAt}, true
}

// NeverStarted reports whether the command was canceled or replaced ahead of its start. A device's success was then only an acceptance.
func (r *Record) NeverStarted() bool {
	ending, ended := r.Ended()
	return ended && ending.At.Before(r.StartsAt)
}

// CheckStands refuses to build on a command that has been canceled or replaced.
func (r *Record) CheckStands() error {
	ending, ended := r.Ended()
	if !ended {
		return nil
	}
	by := ""
	if ending.By.Kind == access.ByPerson {
		by = " by " + ending.By.Name
	}
	if ending.ReplacedBy != "" {
		return fleet.Conflictf("this command has been replaced%s with command %s, so nothing was changed; act on that one instead", by, ending.ReplacedBy)
	}
	return fleet.Conflictf("this command has been canceled%s, so nothing was sent; to start again, send a new command", by)
}
