package registry

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// CountBySlot returns how many of some enrolled devices are in each slot.
func (r *Registry) CountBySlot(devices *roaring.Bitmap) (counts [fleet.SlotCount]int) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for number := range roaring.Values(devices) {
		counts[r.index.byNumber[number].Slot]++
	}
	return counts
}
