package command

import (
	"iter"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/devicetype"
)

const (
	// OptOutReason is the reason shown for a device whose resident declined to be curtailed.
	OptOutReason = "the resident opted out"

	// OptOutLength is how long an opt-out stands against every ordinary command that curtails.
	OptOutLength = 24 * time.Hour

	// optedOutAtSets say when.
	optedOutAtSets timedSets = "+opted_out_at:"
)

// OptedOut returns the devices whose residents declined the command. They are in state Declined.
func (l *Ledger) OptedOut() *roaring.Bitmap { return l.In(optedOutSet) }

// OptOuts yields when devices opted out. Where that is not on record, it is the command's creation.
func (r *Record) OptOuts() iter.Seq2[time.Time, *roaring.Bitmap] {
	return func(yield func(time.Time, *roaring.Bitmap) bool) {
		undated := r.Ledger.OptedOut()
		for at, devices := range r.Ledger.timed(optedOutAtSets) {
			if undated.AndNot(devices); !yield(at, devices) {
				return
			}
		}
		if !undated.IsEmpty() {
			yield(r.CreatedAt, undated)
		}
	}
}

// CheckOptOut refuses to let a home opt out of the command. It reports whether the home has done so already.
func (r *Record) CheckOptOut(home *roaring.Bitmap, now time.Time) (done bool, err error) {
	switch {
	case r.Trait() != devicetype.Curtails || r.Releases() || !r.Ledger.Audience().Intersects(home):
		return false, NoSuchCurtailment(r.ID)
	case r.Priority == Emergency:
		return false, fleet.Forbiddenf("this shed is an emergency, so there is no opting out; if someone's health is at risk, ask your utility for an exemption")
	case r.ActsOn(now).Intersects(home):
		return false, nil
	case r.optedOut(home):
		return true, nil
	case !r.ReturnsBy(home, now).IsZero():
		return false, nil
	}
	return false, fleet.Conflictf("this shed has ended or been replaced; look at your home again")
}

func (r *Record) optedOut(home *roaring.Bitmap) bool {
	for _, devices := range r.OptOuts() {
		if devices.Intersects(home) {
			return true
		}
	}
	return false
}

// ReturnsBy is when a home will have resumed from a command that has let it go. It is zero if the home is not waiting to.
func (r *Record) ReturnsBy(home *roaring.Bitmap, now time.Time) (by time.Time) {
	waiting := roaring.AndNot(home, roaring.Or(r.ActsOn(now), r.Ledger.In(Superseded, optedOutSet)))
	for _, curtailment := range r.ActiveCurtailments(func() *roaring.Bitmap { return home }, now) {
		if curtailment.Until.After(now) && curtailment.Devices.Intersects(waiting) {
			by = fleet.Later(by, curtailment.Until)
		}
	}
	return by
}

// YieldsToOptOut reports whether an opt-out at a time stands against the command.
func (c *Command) YieldsToOptOut(at time.Time) bool {
	return c.NeedsConsent() && c.Start().Before(at.Add(OptOutLength))
}

// OptOut declines the command for those of a home's devices that it may yet act on, and returns them.
func (r *Record) OptOut(home *roaring.Bitmap, now time.Time) (declined *roaring.Bitmap, recalls []Recall) {
	declined = roaring.And(home, r.Ledger.In(openStates...))
	if now.Before(r.ActiveUntil()) {
		declined.Or(roaring.And(roaring.And(home, r.Ledger.standing()), r.Ledger.In(Running, Succeeded, Expired, Unanswered)))
	}
	recalls, _ = r.WithdrawWithin(declined, now, 0)
	r.Ledger.decline(declined)
	r.Ledger.file(optedOutAtSets, r.coarse(now), declined)
	return declined, recalls
}

// OptOutOfReturn notes a home's opt-out on a command that has let it go. Its devices keep their states.
func (r *Record) OptOutOfReturn(home *roaring.Bitmap, now time.Time) {
	devices := roaring.And(home, r.Ledger.Addressees())
	r.Ledger.file(optedOutAtSets, r.coarse(now), devices)
	r.Hasten(devices, now)
}

// InheritOptOuts keeps a correction or an extension from curtailing a home that has said no.
func (r *Record) InheritOptOuts(replaced *Record) {
	if r.Trait() == devicetype.Curtails && r.Priority != Emergency {
		declined := roaring.And(replaced.Ledger.OptedOut(), r.Ledger.standing())
		r.Ledger.decline(declined)
		r.Ledger.set(unsentSet).Or(declined)
	}
}

func (l *Ledger) decline(devices *roaring.Bitmap) {
	for _, state := range DeliveryStates {
		l.take(state, devices)
	}
	for _, set := range []DeliveryState{Declined, withdrawnSet, optedOutSet} {
		l.set(set).Or(devices)
	}
}

// NoSuchCurtailment refuses an id that names nothing that curtails a resident's home, whatever else it may name.
func NoSuchCurtailment(id string) error {
	return fleet.NotFoundf("there is no shed %.40q on your home; look at your home again", id)
}
