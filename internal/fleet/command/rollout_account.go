package command

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// unreleasedSet holds the devices that were still held when a rollout's command was withdrawn from them, or expired.
const unreleasedSet DeliveryState = "+unreleased"

func (r *Record) aborted() bool { return r.Progress != nil && r.Progress.Status == RolloutAborted }

// closeHeld precedes the withdrawal or expiry of some devices' deliveries.
func (r *Record) closeHeld(devices *roaring.Bitmap) {
	if r.Rollout != nil {
		r.Ledger.set(unreleasedSet).Or(roaring.And(devices, r.Ledger.In(Held)))
	}
}

// Unreleased returns the devices whose wave never came, so that they were never sent the command.
func (r *Record) Unreleased() *roaring.Bitmap { return r.Ledger.In(r.unreleased()) }

// NeverSent reports whether a device is one of those.
func (r *Record) NeverSent(device fleet.DeviceNumber) bool {
	return r.Ledger.has(r.unreleased(), device)
}

func (r *Record) unreleased() DeliveryState {
	if r.aborted() && r.Ledger.count(unreleasedSet) == 0 && r.Ending.At.IsZero() {
		return Canceled // format 1 did not note them, but an abort cancels only those that it has not reached
	}
	return unreleasedSet
}

// WavesSent is how many of a rollout's waves have released any device.
func (r *Record) WavesSent() int {
	counts := r.Ledger.Counts()
	released := counts.Asked() - counts[Held] - int(r.Unreleased().GetCardinality())
	sent := 0
	for reached := 0; reached < released && sent < r.Progress.Wave; reached = r.Rollout.reach(sent, counts.Asked()) {
		sent++
	}
	return sent
}
