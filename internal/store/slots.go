package store

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

// A Claim says who last took a slot. One that was never taken has epoch 0.
type Claim struct {
	Node  string
	Epoch uint64
}

// Claims holds a claim for each slot.
type Claims [fleet.SlotCount]Claim

// Slots says who owns each slot, and so whose writes are accepted.
type Slots interface {
	Claims(ctx context.Context) (*Claims, error)

	// ClaimSlots gives node each slot whose epoch is still the one seen, raises
	// that epoch by one, and returns the new leases. It passes over the others.
	ClaimSlots(ctx context.Context, node string, seen []fleet.Lease) ([]fleet.Lease, error)
}

// Presence keeps what nodes see of their devices. It is written in batches,
// behind the events, and never holds up a command.
type Presence interface {
	// SavePresence replaces the set of devices connected to a node, and adds
	// events to their devices' traces, which keep the last device.TraceLength.
	SavePresence(ctx context.Context, node string, online *roaring.Bitmap, events []device.TraceEvent) error

	// Online returns the devices connected to any node that has a slot.
	Online(ctx context.Context) (*roaring.Bitmap, error)

	// Trace returns a device's events, oldest first.
	Trace(ctx context.Context, device fleet.DeviceNumber) ([]device.TraceEvent, error)
}
