package control

import (
	"cmp"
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
	return c.enroll(ctx, enrollment, false)
}

func (c *Control) enroll(ctx context.Context, enrollment fleet.Enrollment, isGateway bool) (device fleet.Device, key string, err error) {
	if err := enrollment.Validate(); err != nil {
		return fleet.Device{}, "", err
	}
	now := c.Now()
	device, key = newDevice(enrollment, now)
	device.IsGateway = isGateway
	numbered, written := false, []fleet.Device{device}
	err = c.editDevices(ctx, func(base fleet.Revision) error {
		if err := cmp.Or(c.checkFree(device.ID), c.checkGateway(device.Profile)); err != nil {
			return err
		}
		if !numbered {
			number, err := c.store.ReserveNumbers(store.Unaudited(ctx), 1)
			if err != nil {
				return err
			}
			c.place(&device, number)
			numbered = true
		}
		written[0] = device
		return c.store.SaveDevices(ctx, base, append(written, c.settleHomes(written, verdicts{})...), now)
	})
	return written[0], key, err
}

// EditDevice changes a device's profile. Its exemption is that of its whole home.
func (c *Control) EditDevice(ctx context.Context, id string, edit fleet.ProfileEdit) (fleet.Device, error) {
	apply := func(device *fleet.Device) error {
		device.Edit(edit, c.Now())
		return device.Validate()
	}
	if edit.Gateway == nil && edit.HousingUnit == nil && edit.Exempt == nil {
		return c.amend(ctx, c.enrolled, id, apply)
	}
	if known := c.registry.Find(id); known != nil && edit.Exempt != nil && *edit.Exempt {
		if next := *known; apply(&next) == nil && next.Home() == known.Home() && next.Gateway == known.Gateway {
			defer c.hasten(ctx, known.Home())()
		}
	}
	written := make([]fleet.Device, 1)
	err := c.editDevices(ctx, func(base fleet.Revision) error {
		current, err := c.enrolled(id)
		if err != nil {
			return err
		}
		written[0] = *current
		device, said := &written[0], verdicts{}
		if err := cmp.Or(apply(device), c.checkGateway(device.Profile)); err != nil {
			return err
		}
		said.hear(current, device, edit)
		return c.store.SaveDevices(ctx, base, append(written, c.settleHomes(written, said)...), c.Now())
	})
	return written[0], err
}

// RevokeDevice ends a device's key and its connection. It stays in the fleet.
func (c *Control) RevokeDevice(ctx context.Context, id string) (fleet.Device, error) {
	return c.amend(ctx, c.enrolled, id, setKey(fleet.KeyHash{}))
}

// ReplaceKey gives a device a new key in place of one that is lost or revoked.
func (c *Control) ReplaceKey(ctx context.Context, id string) (device fleet.Device, key string, err error) {
	key = fleet.NewKey()
	device, err = c.amend(ctx, c.enrolled, id, setKey(fleet.HashKey(key)))
	return device, key, err
}

func setKey(key fleet.KeyHash) func(*fleet.Device) error {
	return func(device *fleet.Device) error {
		device.SetKey(key)
		return nil
	}
}

// DeleteDevice removes a device from the fleet, and frees its id. EraseDeleted removes its data.
func (c *Control) DeleteDevice(ctx context.Context, id string) error {
	_, err := c.amend(ctx, c.enrolled, id, func(d *fleet.Device) error {
		d.Delete(c.Now())
		return nil
	})
	return err
}

// amend is change for what depends on no other device. It need not wait for the registry to load an import.
func (c *Control) amend(ctx context.Context, find func(id string) (*fleet.Device, error), id string, change func(*fleet.Device) error) (fleet.Device, error) {
	if known, err := find(id); err == nil {
		device, err := c.store.AmendDevice(ctx, known.Number, c.Now(), func(device *fleet.Device) error {
			if device.Deleted {
				return store.ErrStale
			}
			return change(device)
		})
		if err == nil {
			c.registry.Learn(ctx, device)
		}
		if !errors.Is(err, store.ErrStale) {
			return device, err
		}
	}
	return c.change(ctx, find, id, change) // another node may have enrolled the id a moment ago
}

func (c *Control) change(ctx context.Context, find func(id string) (*fleet.Device, error), id string, change func(*fleet.Device) error) (device fleet.Device, err error) {
	err = c.editDevices(ctx, func(base fleet.Revision) error {
		current, err := find(id)
		if err != nil {
			return err
		}
		device = *current
		if err := change(&device); err != nil {
			return err
		}
		return c.store.SaveDevices(ctx, base, []fleet.Device{device}, c.Now())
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
	device = fleet.Device{ID: enrollment.ID, KeyHash: fleet.HashKey(key), EnrolledAt: now.UTC()}
	device.Edit(enrollment.ProfileEdit, now)
	return device, key
}

// place fills the scale units in turn.
func (c *Control) place(device *fleet.Device, number fleet.DeviceNumber) {
	device.Number = number
	device.ScaleUnit = fleet.ScaleUnit(int(number) / c.scaleUnitSize)
}
