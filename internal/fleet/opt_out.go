package fleet

import (
	"time"

	"github.com/RoaringBitmap/roaring/v2"
)

// OptOutReason is the reason shown for a device whose resident declined a shed.
const OptOutReason = "the resident opted out"

// OptedOut returns the devices whose residents declined the command. They are in state Declined.
func (l *Ledger) OptedOut() *roaring.Bitmap { return l.In(optedOutSet) }

// OptOut declines a shed for those of a home's devices on which it acts, and returns them.
func (r *Record) OptOut(home *roaring.Bitmap, now time.Time) (declined *roaring.Bitmap, recalls []Recall, err error) {
	declined = roaring.And(r.ActsOn(now), home)
	switch {
	case r.Name != Shed || !r.Ledger.Audience().Intersects(home):
		return nil, nil, NoSuchShed(r.ID)
	case r.Priority == Emergency:
		return nil, nil, Forbiddenf("this shed is an emergency, so there is no opting out; if someone's health is at risk, ask your utility for an exemption")
	case declined.IsEmpty() && !r.Ledger.OptedOut().Intersects(home):
		return nil, nil, Conflictf("this shed has ended or been replaced; look at your home again")
	}
	recalls, _ = r.Withdraw(declined, now)
	r.Ledger.decline(declined)
	return declined, recalls, nil
}

// InheritOptOuts keeps a correction or an extension from shedding a home that has said no.
func (r *Record) InheritOptOuts(replaced *Record) {
	if r.Name == Shed && r.Priority != Emergency {
		r.Ledger.decline(roaring.And(replaced.Ledger.OptedOut(), r.Ledger.standing()))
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

// NoSuchShed refuses an id that names no shed of a resident's home, whatever else it may name.
func NoSuchShed(id string) error {
	return NotFoundf("there is no shed %.40q on your home; look at your home again", id)
}
