package command

import (
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet/access"
)

// onHoldSet cuts across a ledger's states. It holds the devices to which a
// restored server sends nothing of the command until a person releases it.
const onHoldSet DeliveryState = "+on_hold"

// Restorer is the actor of what a server does on coming back from a backup.
var Restorer = access.Actor{Kind: access.ByServer, Name: "restore"}

// SeqAfterRestore is above every seq that a backup can have missed. Devices go by
// the highest seq that they have seen, so a restored server must not count on from its own.
func SeqAfterRestore(now time.Time) Seq { return Seq(now.UnixMicro()) }

// OnHold reports whether the command waits for a person to release it.
func (r *Record) OnHold() bool {
	return r.Live() && r.Ledger.count(onHoldSet) > 0 && r.Ledger.In(onHoldSet).Intersects(r.Ledger.standing())
}

// NeedsHold reports whether the command, found in a backup, could do lasting harm
// if it was canceled afterward: it is timed, yet to start, or rolling out.
func (r *Record) NeedsHold(now time.Time) bool {
	return r.Live() && !r.OnHold() && (r.activeOnDevices(now) || r.Progress.running() && now.Before(r.ExpiresAt))
}

// Hold takes the command out of every mailbox, and reports whether it needed that.
func (r *Record) Hold(now time.Time) bool {
	if !r.NeedsHold(now) {
		return false
	}
	l := r.Ledger
	l.set(onHoldSet).Or(l.standing())
	if r.Rollout == nil { // a rollout counts its waves by who is held
		l.set(Held).Or(l.take(Queued, l.Audience()))
	}
	return true
}

// Release undoes Hold, and reports whether the command was on hold.
func (r *Record) Release(now time.Time) bool {
	if !r.OnHold() {
		return false
	}
	l := r.Ledger
	l.sets[onHoldSet] = roaring.New()
	switch {
	case r.Rollout == nil:
		l.set(Queued).Or(l.take(Held, l.Audience()))
	case r.Progress.running():
		r.renewDeadlines(now)
	}
	return true
}
