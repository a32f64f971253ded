package registry

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// Select returns the devices that match every field of a target; an empty target
// selects all. An id that is not enrolled is an error, so that a slip in a list
// does not go unnoticed.
func (r *Registry) Select(target fleet.Target) (*roaring.Bitmap, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()

	conditions := []*roaring.Bitmap{r.index.enrolled}
	lists := [][]string{target.Devices}
	if target.Device != nil {
		lists = append(lists, []string{*target.Device})
	}
	for _, ids := range lists {
		if ids == nil {
			continue
		}
		listed := roaring.New()
		for _, id := range ids {
			number, ok := r.index.byID[id]
			if !ok {
				return nil, fleet.Invalidf("target's device %.128q is not enrolled; check its id, or enroll it first", id)
			}
			listed.Add(number)
		}
		conditions = append(conditions, listed)
	}
	for field, name := range [...]*string{
		housingUnit: target.HousingUnit, neighborhood: target.Neighborhood, feeder: target.Feeder, tag: target.Tag,
	} {
		if name == nil {
			continue
		}
		members, ok := r.index.groups[group{groupField(field), *name}]
		if !ok {
			return roaring.New(), nil
		}
		conditions = append(conditions, members.bitmap())
	}
	return roaring.FastAnd(conditions...), nil
}
