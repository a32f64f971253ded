package control

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/store"
)

// Device returns an enrolled device, as of the call.
func (c *Control) Device(ctx context.Context, id string) (*device.Device, error) {
	if _, err := c.registry.Sync(ctx); err != nil {
		return nil, err
	}
	return c.enrolled(id)
}

func (c *Control) enrolled(id string) (*device.Device, error) {
	if device := c.registry.Find(id); device != nil {
		return device, nil
	}
	return nil, fleet.NotFoundf("there is no device %.128q; check its id, or enroll it first", id)
}

// Enroll adds a device, and returns it with its key, which is not kept.
func (c *Control) Enroll(ctx context.Context, enrollment device.Enrollment) (device device.Device, key string, err error) {
	return c.enroll(ctx, enrollment, false)
}

func (c *Control) enroll(ctx context.Context, enrollment device.Enrollment, isGateway bool) (dev device.Device, key string, err error) {
	if err := enrollment.Validate(); err != nil {
		return device.Device{}, "", err
	}
	now := c.Now()
	dev, key = newDevice(enrollment, now)
	dev.IsGateway = isGateway
	numbered, written := false, []device.Device{dev}
	err = c.editDevices(ctx, func(base fleet.Revision) error {
		if err := cmp.Or(c.checkFree(dev.ID), c.checkGateway(dev.Profile)); err != nil {
			return err
		}
		if !numbered {
			number, err := c.store.ReserveNumbers(store.Unaudited(ctx), 1)
			if err != nil {
				return err
			}
			c.place(&dev, number)
			numbered = true
		}
		written[0] = dev
		return c.store.SaveDevices(ctx, base, append(written, c.settleHomes(written, verdicts{})...), now)
	})
	return written[0], key, err
}

// EditDevice changes a device's profile. Its exemption is that of its whole home.
func (c *Control) EditDevice(ctx context.Context, id string, edit device.ProfileEdit) (device.Device, error) {
	apply := func(device *device.Device) error {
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
	written := make([]device.Device, 1)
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
func (c *Control) RevokeDevice(ctx context.Context, id string) (device.Device, error) {
	return c.amend(ctx, c.enrolled, id, setKey(fleet.KeyHash{}))
}

// ReplaceKey gives a device a new key in place of one that is lost or revoked.
func (c *Control) ReplaceKey(ctx context.Context, id string) (device device.Device, key string, err error) {
	key = fleet.NewKey()
	device, err = c.amend(ctx, c.enrolled, id, setKey(fleet.HashKey(key)))
	return device, key, err
}

func setKey(key fleet.KeyHash) func(*device.Device) error {
	return func(device *device.Device) error {
		device.SetKey(key)
		return nil
	}
}

// DeleteDevice removes a device from the fleet, and frees its id. EraseDeleted removes its data.
func (c *Control) DeleteDevice(ctx context.Context, id string) error {
	_, err := c.amend(ctx, c.enrolled, id, func(d *device.Device) error {
		d.Delete(c.Now())
		return nil
	})
	return err
}

// amend is change for what depends on no other device. It need not wait for the registry to load an import.
func (c *Control) amend(ctx context.Context, find func(id string) (*device.Device, error), id string, change func(*device.Device) error) (device.Device, error) {
	if known, err := find(id); err == nil {
		device, err := c.store.AmendDevice(ctx, known.Number, c.Now(), func(device *device.Device) error {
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

func (c *Control) change(ctx context.Context, find func(id string) (*device.Device, error), id string, change func(*device.Device) error) (dev device.Device, err error) {
	err = c.editDevices(ctx, func(base fleet.Revision) error {
		current, err := find(id)
		if err != nil {
			return err
		}
		dev = *current
		if err := change(&dev); err != nil {
			return err
		}
		return c.store.SaveDevices(ctx, base, []device.Device{dev}, c.Now())
	})
	return dev, err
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

func newDevice(enrollment device.Enrollment, now time.Time) (dev device.Device, key string) {
	if key = enrollment.Key; key == "" {
		key = fleet.NewKey()
	}
	dev = device.Device{ID: enrollment.ID, KeyHash: fleet.HashKey(key), EnrolledAt: now.UTC()}
	dev.Edit(enrollment.ProfileEdit, now)
	return dev, key
}

// place fills the scale units in turn.
func (c *Control) place(device *device.Device, number fleet.DeviceNumber) {
	device.Number = number
	device.ScaleUnit = fleet.ScaleUnit(int(number) / c.scaleUnitSize)
}
