package control

import (
	"context"
	"errors"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

// Device returns an enrolled device, as of the call.
func (c *Control) Device(ctx context.Context, id string) (*fleet.Device, error) {
	if _, err := c.registry.Sync(ctx); err != nil {
		return nil, err
	}
	return c.enrolled(id)
}

func (c *Control) enrolled(id string) (*fleet.Device, error) {
	if device := c.registry.Find(id); device != nil {
		return device, nil
	}
	return nil, fleet.NotFoundf("there is no device %.128q; check its id, or enroll it first", id)
}

// Enroll adds a device, and returns it with its key, which is not kept.
func (c *Control) Enroll(ctx context.Context, enrollment fleet.Enrollment) (device fleet.Device, key string, err error) {
	if err := enrollment.Validate(); err != nil {
		return fleet.Device{}, "", err
	}
	now := time.Now()
	device, key = newDevice(enrollment, now)
	numbered := false
	err = c.editDevices(ctx, func(base fleet.Revision) error {
		if c.registry.Find(device.ID) != nil {
			return fleet.Conflictf("device %q is already enrolled; edit it, or choose another id", device.ID)
		}
		if !numbered {
			number, err := c.store.ReserveNumbers(ctx, 1)
			if err != nil {
				return err
			}
			c.place(&device, number)
			numbered = true
		}
		return c.store.SaveDevices(ctx, base, []fleet.Device{device}, now)
	})
	return device, key, err
}

// EditDevice changes a device's profile. Making it exempt withdraws its sheds.
func (c *Control) EditDevice(ctx context.Context, id string, edit fleet.ProfileEdit) (fleet.Device, error) {
	return c.changeDevice(ctx, id, func(device *fleet.Device) error {
		device.Profile, _ = edit.Apply(device.Profile)
		return device.Validate()
	})
}

// RevokeDevice ends a device's key and its connection. It stays in the fleet.
func (c *Control) RevokeDevice(ctx context.Context, id string) (fleet.Device, error) {
	return c.changeDevice(ctx, id, func(device *fleet.Device) error {
		device.KeyHash = fleet.KeyHash{}
		return nil
	})
}

// ReplaceKey gives a device a new key in place of one that is lost or revoked.
func (c *Control) ReplaceKey(ctx context.Context, id string) (device fleet.Device, key string, err error) {
	key = fleet.NewKey()
	device, err = c.changeDevice(ctx, id, func(device *fleet.Device) error {
		device.KeyHash = fleet.HashKey(key)
		return nil
	})
	return device, key, err
}

// DeleteDevice removes a device from the fleet, and frees its id.
func (c *Control) DeleteDevice(ctx context.Context, id string) error {
	_, err := c.changeDevice(ctx, id, func(d *fleet.Device) error {
		*d = fleet.Device{Number: d.Number, ID: d.ID, Slot: d.Slot, ScaleUnit: d.ScaleUnit, Deleted: true}
		return nil
	})
	return err
}

func (c *Control) changeDevice(ctx context.Context, id string, change func(*fleet.Device) error) (device fleet.Device, err error) {
	err = c.editDevices(ctx, func(base fleet.Revision) error {
		current, err := c.enrolled(id)
		if err != nil {
			return err
		}
		device = *current
		if err := change(&device); err != nil {
			return err
		}
		return c.store.SaveDevices(ctx, base, []fleet.Device{device}, time.Now())
	})
	return device, err
}

// editDevices calls write with the registry up to date, and again whenever
// another node's change gets in first. The registry then shows the result.
func (c *Control) editDevices(ctx context.Context, write func(base fleet.Revision) error) error {
	c.editing.Lock()
	defer c.editing.Unlock()
	for {
		base, err := c.registry.Sync(ctx)
		if err != nil {
			return err
		}
		err = write(base)
		if errors.Is(err, store.ErrStale) {
			continue
		}
		if err == nil {
			_, _ = c.registry.Sync(ctx) // the change is stored; if this fails, the next poll brings it
		}
		return err
	}
}

func newDevice(enrollment fleet.Enrollment, now time.Time) (device fleet.Device, key string) {
	if key = enrollment.Key; key == "" {
		key = fleet.NewKey()
	}
	profile, _ := enrollment.Apply(fleet.Profile{})
	return fleet.Device{
		ID:         enrollment.ID,
		Profile:    profile,
		Slot:       fleet.SlotOf(enrollment.ID),
		KeyHash:    fleet.HashKey(key),
		EnrolledAt: now.UTC(),
	}, key
}

// place fills the scale units in turn.
func (c *Control) place(device *fleet.Device, number fleet.DeviceNumber) {
	device.Number = number
	device.ScaleUnit = fleet.ScaleUnit(int(number) / c.scaleUnitSize)
}
