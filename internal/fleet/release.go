package fleet

import (
	"encoding/json"
	"iter"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
)

// A cancel leaves a device to wait out its part of a shed's return. These two commands free it
// at once. Each waits for a device that is away as long as that could still be held.

// FullRelease ends all of a device's sheds.
func FullRelease(priority Priority, now, until time.Time) Command {
	return Command{
		Name: Restore, Params: json.RawMessage(`{"resume_within":"0s"}`), Priority: priority,
		SentBy: Actor{Kind: ByServer}, CreatedAt: now.UTC(), ExpiresAt: until,
	}
}

// PartialRelease is for a device with sheds that must stand, which a restore would end. It is a shed that
// caps nothing and has no return. It takes the place of the canceled ones, and is itself canceled once accepted.
func PartialRelease(now, until time.Time) Command {
	return Command{
		Name: Shed, Params: json.RawMessage(`{"duty_percent":100,"resume_within":"0s"}`), Priority: Normal,
		SentBy: Actor{Kind: ByServer}, CreatedAt: now.UTC(), EndsAt: until, ExpiresAt: until,
	}
}

// Releases reports whether the command is a PartialRelease.
func (c *Command) Releases() bool { return c.Trait() == Curtails && c.SentBy.Kind == ByServer }

const (
	// unsweptSet holds the devices of a restore whose sheds the store has yet to withdraw.
	unsweptSet DeliveryState = "+unswept"

	// returnBySets hold the devices of a restore that would be free by a time without it.
	returnBySets timedSets = "+return_by:"
)

// A Sweep is how far the store has come in withdrawing the sheds that a restore ends.
// Mailboxes drop them all at once.
type Sweep struct {
	Below Place     `json:"below,omitzero"` // the last shed looked at
	DueAt time.Time `json:"due_at"`
}

// BeginSweep notes that a restore has been released to some devices.
func (r *Record) BeginSweep(released *roaring.Bitmap, now time.Time) {
	r.Ledger.set(unsweptSet).Or(released)
	r.Sweep, r.FinishedAt = &Sweep{DueAt: now.UTC()}, time.Time{}
}

// EndSweep notes that no shed is left to withdraw.
func (r *Record) EndSweep() {
	r.Ledger.set(unsweptSet).Clear()
	r.Sweep = nil
}

// Unswept returns the devices for which a restore has ended sheds that may still seem to stand.
func (r *Record) Unswept() *roaring.Bitmap { return r.Ledger.In(unsweptSet) }

// ReturnBy keeps a restore from holding devices past a time.
func (l *Ledger) ReturnBy(at time.Time, devices *roaring.Bitmap) { l.file(returnBySets, at, devices) }

// ReturnDeadlines yields what ReturnBy has noted, for reading only.
func (l *Ledger) ReturnDeadlines() iter.Seq2[time.Time, *roaring.Bitmap] {
	return l.timed(returnBySets)
}
