package command

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/devicetype"
)

// A Recall is a cancel that some devices are owed, because they may have a
// command that no longer stands.
type Recall struct {
	Of      Predecessor
	Devices *roaring.Bitmap
}

// Command returns the cancel to send. It waits for offline devices as long as
// they could act on the original.
func (r Recall) Command(now time.Time) Command {
	params, _ := json.Marshal(map[string]string{"id": r.Of.ID}) // strings always encode
	return Command{
		Name:      Cancel,
		Params:    params,
		Priority:  r.Of.Priority,
		SentBy:    access.Actor{Kind: access.ByServer},
		CreatedAt: now.UTC(),
		ExpiresAt: r.Of.ActiveUntil,
	}
}

// Withdraw cancels the command for those of devices for which it still stands,
// and reports whether there were any. A stored reply keeps its state.
func (r *Record) Withdraw(devices *roaring.Bitmap, now time.Time) (recalls []Recall, changed bool) {
	return r.WithdrawWithin(devices, now, r.Return())
}

// WithdrawWithin is Withdraw for devices that something else has resume within another time than the command's own.
func (r *Record) WithdrawWithin(devices *roaring.Bitmap, now time.Time, within time.Duration) (recalls []Recall, changed bool) {
	affected, heirs := r.withdraw(devices, Canceled, now, within)
	return owed(now, Recall{r.asPredecessor(), affected}, Recall{r.Replaces, heirs}), !affected.IsEmpty()
}

// Supersede puts next in the command's place. A device that next reaches gets no
// cancel, so that it is never released in between; next answers for it instead.
func (r *Record) Supersede(next *Record, now time.Time) []Recall {
	affected, heirs := r.GiveWayTo(&next.Command, next.Ledger.standing())
	handedOver := roaring.And(affected, next.Ledger.standing())
	r.Ending, next.Replaces = next.AsReplacement(), r.asPredecessor()
	next.Ledger.set(inheritedSet).Or(handedOver)

	// A device that missed this command still has the one before it, which
	// next does not name. Where next goes, that cancel must not overtake it.
	behindNext := Recall{r.Replaces, roaring.And(heirs, handedOver)}
	if next.Priority == Normal {
		behindNext.Of.Priority = Normal
	}
	return owed(now,
		Recall{r.asPredecessor(), roaring.AndNot(affected, handedOver)},
		Recall{r.Replaces, roaring.AndNot(heirs, handedOver)},
		behindNext,
	)
}

// GiveWayTo is the command's own part of Supersede, by a next that reaches some devices.
func (r *Record) GiveWayTo(next *Command, devices *roaring.Bitmap) (affected, heirs *roaring.Bitmap) {
	now := next.CreatedAt
	affected, heirs = r.withdraw(r.Ledger.Audience(), Superseded, now, r.Return())
	if r.Trait() == devicetype.Curtails && next.Trait() == devicetype.Curtails && !next.StartsAt.After(now) {
		r.freeBy(roaring.And(affected, devices), now, 0)
	}
	return affected, heirs
}

// Expire closes the open deliveries if the command's time has run out. Devices
// that never answered it may not know that it replaced another.
func (r *Record) Expire(now time.Time) []Recall {
	if now.Before(r.ExpiresAt) {
		return nil
	}
	l := r.Ledger
	everyone := l.Audience()
	r.closeHeld(everyone)
	l.set(Expired).Or(l.take(Held, everyone))
	l.set(Expired).Or(l.take(Queued, everyone))
	l.set(Unanswered).Or(l.take(Delivered, everyone))
	return owed(now, Recall{r.Replaces, l.take(inheritedSet, everyone)})
}

// withdraw returns the devices affected, and those of them that may still have the predecessor.
func (r *Record) withdraw(devices *roaring.Bitmap, as DeliveryState, now time.Time, within time.Duration) (affected, heirs *roaring.Bitmap) {
	l := r.Ledger
	affected = roaring.And(devices, l.standing())
	r.noteWithdrawal(affected, now, within)
	r.closeHeld(affected)
	l.set(withdrawnSet).Or(affected)
	for _, state := range openStates {
		l.set(as).Or(l.take(state, affected))
	}
	return affected, l.take(inheritedSet, affected)
}

// Withdraws returns the id of the command that a device gives up on hearing this one, or "".
func (c *Command) Withdraws() string {
	if c.Name != Cancel {
		return c.Replaces.ID
	}
	var params struct{ ID string }
	_ = json.Unmarshal(c.Params, &params) // the server wrote them
	return params.ID
}

func (c *Command) asPredecessor() Predecessor {
	return Predecessor{ID: c.ID, Priority: c.Priority, ActiveUntil: c.ActiveUntil()}
}

// owed keeps the recalls that some device still needs.
func owed(now time.Time, recalls ...Recall) []Recall {
	return slices.DeleteFunc(recalls, func(r Recall) bool {
		return r.Devices.IsEmpty() || !now.Before(r.Of.ActiveUntil)
	})
}

// Cancels reports whether the command is the server's own word that another is withdrawn.
func (c *Command) Cancels() bool { return c.Name == Cancel }
