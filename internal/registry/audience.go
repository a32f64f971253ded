package registry

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// Select returns the audience of a target: the devices that Match it, less the deactivated.
func (r *Registry) Select(target fleet.Target) (*roaring.Bitmap, error) {
	audience, err := r.Match(target)
	if err != nil {
		return nil, err
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	if target.Device != nil && audience.Intersects(r.index.deactivated) {
		return nil, fleet.Invalidf("target's device %q is deactivated; reactivate it first", *target.Device)
	}
	audience.AndNot(r.index.deactivated)
	return audience, nil
}

// Match returns the devices that match every field of a target; an empty target
// matches all. An id that is not enrolled is an error, so that a slip in a list
// does not go unnoticed.
func (r *Registry) Match(target fleet.Target) (*roaring.Bitmap, error) {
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
			if !ok || r.index.gateways.Contains(number) {
				return nil, fleet.Invalidf("target's device %.128q is not enrolled; check its id, or enroll it first", id)
			}
			listed.Add(number)
		}
		conditions = append(conditions, listed)
	}
	for field, name := range [...]*string{
		housingUnit: target.HousingUnit, neighborhood: target.Neighborhood, feeder: target.Feeder, tag: target.Tag,
	} {
		if name != nil {
			conditions = append(conditions, r.index.groups.devices(group{groupField(field), *name}))
		}
	}
	return roaring.FastAnd(conditions...), nil
}
