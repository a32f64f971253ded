package device

import "github.com/RoaringBitmap/roaring/v2"

// A Change is the numbers of the devices that one write stores, and of those of them that are exempt or move home.
type Change struct{ All, Exempt, Moved *roaring.Bitmap }

// ChangeOf describes the write of some devices, which have the revisions that they were read at.
func ChangeOf(devices []Device) Change {
	change := Change{roaring.New(), roaring.New(), roaring.New()}
	for i := range devices {
		d := &devices[i]
		change.All.Add(d.Number)
		if d.Exempt {
			change.Exempt.Add(d.Number)
		}
		if d.Moving() {
			change.Moved.Add(d.Number)
		}
	}
	change.All.RunOptimize()
	return change
}
