package store

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

// ErrImportDiscarded refuses to stage or publish an import that is no longer open.
var ErrImportDiscarded = fleet.Conflictf("the import took so long that it was discarded; run it again")

// A DeviceChange is the numbers of the devices that one write stores, and of those of them that are exempt or move home.
type DeviceChange struct{ All, Exempt, Moved *roaring.Bitmap }

// ChangeOf describes the write of some devices, which have the revisions that they were read at.
func ChangeOf(devices []device.Device) DeviceChange {
	change := DeviceChange{roaring.New(), roaring.New(), roaring.New()}
	for i := range devices {
		device := &devices[i]
		change.All.Add(device.Number)
		if device.Exempt {
			change.Exempt.Add(device.Number)
		}
		if device.Moving() {
			change.Moved.Add(device.Number)
		}
	}
	change.All.RunOptimize()
	return change
}
