package registry

import (
	"iter"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// A group is the devices that share a name in one field.
type group struct {
	field groupField
	name  string
}

type groupField uint8

const (
	housingUnit groupField = iota
	neighborhood
	feeder
	tag
)

func groupsOf(d *fleet.Device) iter.Seq[group] {
	return func(yield func(group) bool) {
		for _, g := range [...]group{{housingUnit, d.HousingUnit}, {neighborhood, d.Neighborhood}, {feeder, d.Feeder}} {
			if g.name != "" && !yield(g) {
				return
			}
		}
		for _, name := range d.Tags {
			if !yield(group{tag, name}) {
				return
			}
		}
	}
}

func (r *Registry) index(d *fleet.Device) {
	r.scaleUnits = max(r.scaleUnits, int(d.ScaleUnit)+1)
	if d.Deleted {
		return
	}
	r.byID[d.ID] = d.Number
	r.enrolled.Add(d.Number)
	if d.Exempt {
		r.exempt.Add(d.Number)
	}
	for g := range groupsOf(d) {
		if r.groups[g] == nil {
			r.groups[g] = roaring.New()
		}
		r.groups[g].Add(d.Number)
	}
}

func (r *Registry) unindex(d *fleet.Device) {
	if r.byID[d.ID] == d.Number { // a later device may have taken the id
		delete(r.byID, d.ID)
	}
	r.enrolled.Remove(d.Number)
	r.exempt.Remove(d.Number)
	for g := range groupsOf(d) {
		if members := r.groups[g]; members != nil && members.CheckedRemove(d.Number) && members.IsEmpty() {
			delete(r.groups, g)
		}
	}
}

// Select returns the devices that match every field of a target; an empty target
// selects all. An id that is not enrolled is an error, so that a slip in a list
// does not go unnoticed.
func (r *Registry) Select(target fleet.Target) (*roaring.Bitmap, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()

	conditions := []*roaring.Bitmap{r.enrolled}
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
			number, ok := r.byID[id]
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
		members, ok := r.groups[group{groupField(field), *name}]
		if !ok {
			return roaring.New(), nil
		}
		conditions = append(conditions, members)
	}
	return roaring.FastAnd(conditions...), nil
}
