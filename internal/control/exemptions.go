package control

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/store"
)

const (
	// exemptionPatience is how long an exemption waits for the registry to load an import.
	exemptionPatience = 250 * time.Millisecond

	spreadBatch = 1000
)

// A HousingUnit exists while it has a device or an exemption.
type HousingUnit struct {
	Exempt  bool
	Devices *roaring.Bitmap
}

// HousingUnit returns one, as of the call.
func (c *Control) HousingUnit(ctx context.Context, id string) (HousingUnit, error) {
	if _, err := c.registry.Sync(ctx); err != nil {
		return HousingUnit{}, err
	}
	return c.housingUnit(id)
}

func (c *Control) housingUnit(id string) (HousingUnit, error) {
	home := device.Home{HousingUnit: id}
	unit := HousingUnit{Exempt: c.registry.HomeExempt(home), Devices: c.registry.Members(home)}
	if !unit.Exempt && unit.Devices.IsEmpty() {
		return unit, fleet.NotFoundf("no device is in the housing unit %.128q; check its name, in which letter case matters", id)
	}
	return unit, nil
}

// SetExempt begins or ends the exemption of a housing unit.
func (c *Control) SetExempt(ctx context.Context, id string, exempt bool) (unit HousingUnit, err error) {
	home := device.Home{HousingUnit: id}
	if exempt {
		defer c.hasten(ctx, home)()
	}
	err = c.editDevices(ctx, func(base fleet.Revision) error {
		if unit, err = c.housingUnit(id); err != nil {
			return err
		}
		store.AuditOf(ctx).Note("was_exempt", unit.Exempt)
		unit.Exempt = exempt
		return c.store.SaveDevices(ctx, base, c.settleHomes(nil, verdicts{home: exempt}), c.Now())
	})
	return unit, err
}

// hasten covers for an exemption that is kept waiting while the registry loads an import: it
// exempts the devices that are known to be in the home. Call done when the write has ended.
func (c *Control) hasten(ctx context.Context, home device.Home) (done func()) {
	finished := make(chan struct{})
	timer := time.AfterFunc(exemptionPatience, func() {
		defer close(finished)
		for number := range roaring.Values(c.registry.Members(home)) {
			// The write that is waiting does the whole job, and reports any failure.
			device, err := c.store.AmendDevice(store.Unaudited(ctx), number, c.Now(), func(device *device.Device) error {
				if device.Deleted || device.Exempt || device.Home() != home {
					return errNothingToDo
				}
				device.Exempt = true
				return nil
			})
			if err == nil {
				c.registry.Learn(ctx, device)
			}
		}
	})
	return func() {
		if !timer.Stop() {
			<-finished
		}
	}
}

// SpreadExemptions makes each home that has an exempt device wholly exempt. That is
// needed for data of format 1, and after a hastened exemption that was cut short.
func (c *Control) SpreadExemptions(ctx context.Context) error {
	missed := func() []fleet.DeviceNumber {
		exempt := c.registry.Exempt()
		return roaring.AndNot(c.registry.WholeHomes(exempt), exempt).ToArray()
	}
	for len(missed()) > 0 {
		err := c.editDevices(ctx, func(base fleet.Revision) error {
			numbers := missed()
			devices := make([]device.Device, min(len(numbers), spreadBatch))
			for i := range devices {
				devices[i] = *c.registry.At(numbers[i])
				devices[i].Exempt = true
			}
			return c.store.SaveDevices(ctx, base, devices, c.Now())
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// verdicts say of some homes whether they are to be exempt.
type verdicts map[device.Home]bool

// hear notes what an edit, which took a device from one version to the next, says of its home.
// A yes outweighs a no, and so does an exempt device that moves in. A device that moves
// ends nothing in its new home: its no only leaves its own exemption behind.
func (v verdicts) hear(before, after *device.Device, edit device.ProfileEdit) {
	switch home := after.Home(); {
	case after.Exempt && (edit.Exempt != nil || before.Home() != home):
		v[home] = true
	case before.Exempt && !after.Exempt && before.Home() == home && !v[home]:
		v[home] = false
	}
}

// settleHomes gives devices, which are about to be written, the exemptions of their homes,
// and returns the other devices that the same write must change. A home with no
// verdict is exempt if it was, or if one of the devices is.
func (c *Control) settleHomes(devices []device.Device, v verdicts) (others []device.Device) {
	w := rewrite{at: c.registry.At, devices: devices, others: map[fleet.DeviceNumber]*device.Device{}}
	for i := range devices {
		device := &devices[i]
		if device.Revision == 0 && !device.IsGateway {
			c.inherit(device, &w)
		}
		if _, decided := v[device.Home()]; !decided && (device.Exempt || c.registry.HomeExempt(device.Home())) {
			v[device.Home()] = true
		}
	}
	for i := range devices {
		device := &devices[i]
		device.Exempt = v[device.Home()] && !device.IsGateway
		for _, home := range device.KeptHomes() {
			if exempt, decided := v[home]; decided && !exempt {
				device.Release(home)
			}
		}
	}
	for home, exempt := range v {
		for number := range roaring.Values(c.registry.Members(home)) {
			if c.registry.At(number).Exempt != exempt {
				w.change(number, func(member *device.Device) { member.Exempt = exempt })
			}
		}
		if !exempt {
			for _, number := range c.registry.Keepers(home) {
				w.change(number, func(keeper *device.Device) { keeper.Release(home) })
			}
		}
	}
	return w.result()
}

// inherit takes over from an exempt device that had the id of a new one, and was deleted.
func (c *Control) inherit(heir *device.Device, w *rewrite) {
	alone := device.Home{Device: heir.ID}
	for _, number := range c.registry.Keepers(alone) {
		w.change(number, func(deleted *device.Device) {
			heir.Exempt = heir.Exempt || deleted.Bequeaths(heir)
			deleted.Release(alone)
		})
	}
}

// A rewrite collects changes to stored devices, other than those that are being written anyway.
type rewrite struct {
	at      func(fleet.DeviceNumber) *device.Device
	devices []device.Device
	written *roaring.Bitmap // of devices, once it is needed
	others  map[fleet.DeviceNumber]*device.Device
}

func (w *rewrite) change(number fleet.DeviceNumber, change func(*device.Device)) {
	if w.written == nil {
		w.written = roaring.New()
		for i := range w.devices {
			if w.devices[i].Revision != 0 {
				w.written.Add(w.devices[i].Number)
			}
		}
	}
	if w.written.Contains(number) {
		return
	}
	if w.others[number] == nil {
		w.others[number] = new(*w.at(number))
	}
	change(w.others[number])
}

func (w *rewrite) result() (others []device.Device) {
	for _, number := range slices.Sorted(maps.Keys(w.others)) {
		others = append(others, *w.others[number])
	}
	return others
}
