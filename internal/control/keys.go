package control

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

// ConfirmKey records the first use of a provisioned key, after which nobody gets another by asking again.
func (c *Control) ConfirmKey(ctx context.Context, dev *device.Device, shown device.Pass) error {
	_, err := c.runErrand(ctx, dev.ID, func(current *device.Device, _ *device.AllowEntry) (device.Device, error) {
		next, err := holderOf(shown, dev, current)
		if err == nil && !next.KeyUnused {
			err = errNothingToDo
		}
		next.KeyUnused = false
		return next, err
	})
	return err
}

// RotateKey returns a new key for a device or gateway. The one that it showed works through the overlap.
func (c *Control) RotateKey(ctx context.Context, dev *device.Device, shown device.Pass, overlap time.Duration) (string, error) {
	key := fleet.NewKey()
	_, err := c.runErrand(ctx, dev.ID, func(current *device.Device, _ *device.AllowEntry) (device.Device, error) {
		next, err := holderOf(shown, dev, current)
		if err == nil {
			err = next.RotateKey(shown, fleet.HashKey(key), overlap, time.Now())
		}
		return next, err
	})
	return key, err
}

// holderOf returns the current version of the device that showed a pass, if the pass still holds.
func holderOf(shown device.Pass, dev, current *device.Device) (device.Device, error) {
	if current != nil && current.Number == dev.Number {
		if _, ok := current.Honors(shown, time.Now()); ok {
			return *current, nil
		}
	}
	return device.Device{}, fleet.Conflictf("the key was revoked or replaced a moment ago")
}

// OverlapKey gives a device a new key, and lets its present one work through the overlap.
func (c *Control) OverlapKey(ctx context.Context, id string, overlap time.Duration) (dev device.Device, key string, err error) {
	key = fleet.NewKey()
	dev, err = c.amend(ctx, c.enrolled, id, func(device *device.Device) error {
		if device.Revoked() {
			return fleet.Conflictf("device %q is revoked, and so has no key to rotate; to let it back in, replace its key", id)
		}
		return device.RotateKey(device.KeyPass(), fleet.HashKey(key), overlap, time.Now())
	})
	return dev, key, err
}

// RevokeTokens ends a device's tokens and the connections made with them, and leaves its key.
func (c *Control) RevokeTokens(ctx context.Context, id string) (device.Device, error) {
	return c.amend(ctx, c.enrolled, id, func(device *device.Device) error {
		device.RevokeTokens()
		return nil
	})
}

// SetDeactivated takes a device out of service, or puts it back. It keeps its key and its data.
func (c *Control) SetDeactivated(ctx context.Context, id string, deactivated bool) (device.Device, error) {
	return c.amend(ctx, c.enrolled, id, func(device *device.Device) error {
		device.Deactivated = deactivated
		return nil
	})
}

// provisioned returns the next version of an identity, or a new device, with a key that is yet to be used.
// What an enrolled device has stays, unless the edit has something to put in its place.
func (c *Control) provisioned(current *device.Device, id, key string, edit device.ProfileEdit) (device.Device, error) {
	now := time.Now()
	device := device.Device{ID: id, EnrolledAt: now.UTC()}
	if current != nil {
		device = *current
	}
	device.Edit(edit.Additions(), now)
	device.SetKey(fleet.HashKey(key))
	device.KeyUnused = true
	if device.IsGateway {
		return device, c.checkFree(id)
	}
	if err := device.Validate(); err != nil {
		return device, err
	}
	return device, c.checkGateway(device.Profile)
}
