package command

import (
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/devicetype"
)

// A Status says in a word where a command stands.
type Status string

const (
	StatusOnHold    Status = "on_hold"
	StatusScheduled Status = "scheduled"
	StatusUnderWay  Status = "under_way"
	StatusInForce   Status = "in_force"
	StatusFinished  Status = "finished"
	StatusCanceled  Status = "canceled"
	StatusReplaced  Status = "replaced"
)

// Status returns one of those, or the status of a rollout that is paused, stopped or aborted.
func (r *Record) Status(now time.Time) Status {
	switch ending, ended := r.Ended(); {
	case ending.ReplacedBy != "":
		return StatusReplaced
	case ended:
		return StatusCanceled
	case r.OnHold():
		return StatusOnHold
	case r.Progress.halted() || r.aborted():
		return Status(r.Progress.Status)
	case r.Live() && now.Before(r.StartsAt):
		return StatusScheduled
	case r.InForce(now):
		return StatusInForce
	case r.Ledger.Counts().Pending() > 0:
		return StatusUnderWay
	}
	return StatusFinished
}

// InForceFor returns the devices of ActsOn that have the command, or get it as soon as they connect.
func (r *Record) InForceFor(now time.Time) *roaring.Bitmap {
	return roaring.AndNot(r.ActsOn(now), r.Ledger.In(Held, Expired))
}

// Returning returns the devices that a curtailment has let go and that may not have resumed yet, and when all will have.
// It takes for granted that they hear of it; see Unaware.
func (r *Record) Returning(now time.Time) (devices *roaring.Bitmap, by time.Time) {
	devices = roaring.New()
	if r.Trait() != devicetype.Curtails || !now.Before(r.Period().Until) {
		return devices, by
	}
	others := roaring.Or(r.ActsOn(now), r.Ledger.In(Held, optedOutSet, insistingSet))
	for _, c := range r.ActiveCurtailments(r.Ledger.Audience, now) {
		if c.Devices.AndNot(others); c.Until.After(now) && !c.Devices.IsEmpty() {
			devices.Or(c.Devices)
			by = fleet.Later(by, c.Until)
		}
	}
	return devices, by
}

// Unaware returns the devices that still act on a curtailment, because they have yet to hear that it is withdrawn.
func (r *Record) Unaware(now time.Time) *roaring.Bitmap {
	if !now.Before(r.EndsAt) || r.Ledger.count(unawareSet) == 0 {
		return roaring.New()
	}
	return roaring.AndNot(roaring.And(r.Ledger.In(unawareSet), r.Reached()), r.Ledger.In(insistingSet))
}
