package registry

import (
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

// An index is the fleet at one revision.
type index struct {
	byNumber    []*device.Device // nil where a number went unused
	byID        map[string]fleet.DeviceNumber
	enrolled    *roaring.Bitmap
	exempt      *roaring.Bitmap
	deactivated *roaring.Bitmap
	gateways    *roaring.Bitmap // not among the enrolled
	unerased    *roaring.Bitmap // nor these
	sharing     *roaring.Bitmap // has every device with a housemate, and some that had one
	departed    *roaring.Bitmap // those that have ever left a home
	groups      groups
	columns     columns
	scaleUnits  int
}

func newIndex() *index {
	return &index{
		byID:        make(map[string]fleet.DeviceNumber),
		enrolled:    roaring.New(),
		exempt:      roaring.New(),
		deactivated: roaring.New(),
		gateways:    roaring.New(),
		unerased:    roaring.New(),
		sharing:     roaring.New(),
		departed:    roaring.New(),
		groups:      make(groups),
		columns:     make(columns),
	}
}

func (x *index) clone() *index {
	return &index{
		byNumber:    slices.Clone(x.byNumber),
		byID:        maps.Clone(x.byID),
		enrolled:    x.enrolled.Clone(),
		exempt:      x.exempt.Clone(),
		deactivated: x.deactivated.Clone(),
		gateways:    x.gateways.Clone(),
		unerased:    x.unerased.Clone(),
		sharing:     x.sharing.Clone(),
		departed:    x.departed.Clone(),
		groups:      x.groups.clone(),
		columns:     x.columns.clone(),
		scaleUnits:  x.scaleUnits,
	}
}

func (x *index) at(number fleet.DeviceNumber) *device.Device {
	if int(number) < len(x.byNumber) {
		return x.byNumber[number]
	}
	return nil
}

// update takes in the versions that are news, and returns those that replaced another.
func (x *index) update(changes []*device.Device) (edited []*device.Device) {
	for _, device := range changes {
		for int(device.Number) >= len(x.byNumber) {
			x.byNumber = append(x.byNumber, nil)
		}
		if old := x.byNumber[device.Number]; old != nil {
			if old.Revision >= device.Revision {
				continue
			}
			x.remove(old)
			edited = append(edited, device)
		}
		x.add(device)
	}
	return edited
}

func (x *index) add(d *device.Device) {
	x.byNumber[d.Number] = d
	x.scaleUnits = max(x.scaleUnits, int(d.ScaleUnit)+1)
	x.groups.join(d)
	if d.History().Departures != nil {
		x.departed.Add(d.Number)
	}
	if d.Deleted {
		if !d.History().DeletedAt.IsZero() {
			x.unerased.Add(d.Number)
		}
		return
	}
	x.byID[d.ID] = d.Number
	if d.IsGateway {
		x.gateways.Add(d.Number)
		return
	}
	x.enrolled.Add(d.Number)
	x.columns.add(d)
	if d.Deactivated {
		x.deactivated.Add(d.Number)
	}
	if d.Exempt {
		x.exempt.Add(d.Number)
	}
	if home := x.groups[group{housingUnit, d.HousingUnit}].many; home != nil {
		x.sharing.AddMany([]fleet.DeviceNumber{d.Number, home.Minimum(), home.Maximum()}) // of a pair, the other is new to it too
	}
}

func (x *index) remove(d *device.Device) {
	if x.byID[d.ID] == d.Number { // a later device may have taken the id
		delete(x.byID, d.ID)
	}
	x.enrolled.Remove(d.Number)
	x.exempt.Remove(d.Number)
	x.deactivated.Remove(d.Number)
	x.gateways.Remove(d.Number)
	x.unerased.Remove(d.Number)
	x.sharing.Remove(d.Number)
	x.groups.leave(d)
	x.columns.remove(d)
}
