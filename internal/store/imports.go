package store

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// ErrImportDiscarded refuses to stage or publish an import that is no longer open.
var ErrImportDiscarded = fleet.Conflictf("the import took so long that it was discarded; run it again")

// NumbersOf returns the numbers of all the devices, and of the exempt ones.
func NumbersOf(devices []fleet.Device) (all, exempt *roaring.Bitmap) {
	all, exempt = roaring.New(), roaring.New()
	for i := range devices {
		all.Add(devices[i].Number)
		if devices[i].Exempt {
			exempt.Add(devices[i].Number)
		}
	}
	all.RunOptimize()
	return all, exempt
}
