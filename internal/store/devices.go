package store

import (
	"context"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

// ErrNoSuchNumber refuses to amend a device that was never stored.
var ErrNoSuchNumber = fleet.NotFoundf("no device has the number")

// An ImportID names devices that are staged but not yet visible.
type ImportID uint64

// Devices keeps the enrolled devices. Nodes search their own copy in memory, so
// the store has no queries. A writer checks its change against that copy and
// names the revision that it saw as base; if devices have changed since, the
// write fails with ErrStale. That is what keeps ids unique.
//
// A write that makes a device exempt withdraws its sheds in the same transaction.
type Devices interface {
	// ReserveNumbers returns the first of count numbers that no one else gets. They start at 0.
	ReserveNumbers(ctx context.Context, count int) (fleet.DeviceNumber, error)

	// SaveDevices adds or overwrites a few devices.
	SaveDevices(ctx context.Context, base fleet.Revision, devices []device.Device, now time.Time) error

	// AmendDevice saves what amend makes of a device's newest version, and returns that. It
	// needs no base, so it suits a change that depends on no other device. amend must not wait.
	AmendDevice(ctx context.Context, number fleet.DeviceNumber, now time.Time, amend func(*device.Device) error) (device.Device, error)

	// EraseTraces removes the traces and MQTT sessions of deleted devices.
	EraseTraces(ctx context.Context, devices *roaring.Bitmap) error

	// EraseRemarks removes what deleted devices said in their replies, in short transactions.
	EraseRemarks(ctx context.Context, devices *roaring.Bitmap) error

	// StageImport writes many devices, sorted by number, in transactions so short
	// that no command waits. It calls staged with the count written so far.
	StageImport(ctx context.Context, devices []device.Device, now time.Time, staged func(int)) (ImportID, error)

	// PublishImport makes all the devices of an import visible at once.
	PublishImport(ctx context.Context, base fleet.Revision, id ImportID, now time.Time) error

	// DiscardImports removes the imports that began before a time and were never published.
	DiscardImports(ctx context.Context, before time.Time) error

	// DeviceChanges yields, in batches, the devices that changed after a revision,
	// and returns the revision up to which it has yielded everything. After 0 is
	// the whole fleet. It may also yield older and newer versions of a device.
	DeviceChanges(ctx context.Context, after fleet.Revision, yield func([]device.Device)) (fleet.Revision, error)

	// PruneDeviceChanges forgets which devices changed in all but the last keep
	// revisions. A reader that is further behind is given the whole fleet.
	PruneDeviceChanges(ctx context.Context, keep fleet.Revision) error
}
