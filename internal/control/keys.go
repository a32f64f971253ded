package control

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// ConfirmKey records the first use of a provisioned key, after which nobody gets another by asking again.
func (c *Control) ConfirmKey(ctx context.Context, device *fleet.Device, shown fleet.Pass) error {
	_, err := c.runErrand(ctx, device.ID, func(current *fleet.Device, _ *fleet.AllowEntry) (fleet.Device, error) {
		next, err := holderOf(shown, device, current)
		if err == nil && !next.KeyUnused {
			err = errNothingToDo
		}
		next.KeyUnused = false
		return next, err
	})
	return err
}

// RotateKey returns a new key for a device or gateway. The one that it showed works through the overlap.
func (c *Control) RotateKey(ctx context.Context, device *fleet.Device, shown fleet.Pass, overlap time.Duration) (string, error) {
	key := fleet.NewKey()
	_, err := c.runErrand(ctx, device.ID, func(current *fleet.Device, _ *fleet.AllowEntry) (fleet.Device, error) {
		next, err := holderOf(shown, device, current)
		if err == nil {
			err = next.RotateKey(shown, fleet.HashKey(key), overlap, time.Now())
		}
		return next, err
	})
	return key, err
}

// holderOf returns the current version of the device that showed a pass, if the pass still holds.
func holderOf(shown fleet.Pass, device, current *fleet.Device) (fleet.Device, error) {
	if current != nil && current.Number == device.Number {
		if _, ok := current.Honors(shown, time.Now()); ok {
			return *current, nil
		}
	}
	return fleet.Device{}, fleet.Conflictf("the key was revoked or replaced a moment ago")
}

// OverlapKey gives a device a new key, and lets its present one work through the overlap.
func (c *Control) OverlapKey(ctx context.Context, id string, overlap time.Duration) (device fleet.Device, key string, err error) {
	key = fleet.NewKey()
	device, err = c.amend(ctx, c.enrolled, id, func(device *fleet.Device) error {
		if device.Revoked() {
			return fleet.Conflictf("device %q is revoked, and so has no key to rotate; to let it back in, replace its key", id)
		}
		return device.RotateKey(device.KeyPass(), fleet.HashKey(key), overlap, time.Now())
	})
	return device, key, err
}

// RevokeTokens ends a device's tokens and the connections made with them, and leaves its key.
func (c *Control) RevokeTokens(ctx context.Context, id string) (fleet.Device, error) {
	return c.amend(ctx, c.enrolled, id, func(device *fleet.Device) error {
		device.RevokeTokens()
		return nil
	})
}

// SetDeactivated takes a device out of service, or puts it back. It keeps its key and its data.
func (c *Control) SetDeactivated(ctx context.Context, id string, deactivated bool) (fleet.Device, error) {
	return c.amend(ctx, c.enrolled, id, func(device *fleet.Device) error {
		device.Deactivated = deactivated
		return nil
	})
}

// provisioned returns the next version of an identity, or a new device, with a key that is yet to be used.
// What an enrolled device has stays, unless the edit has something to put in its place.
func (c *Control) provisioned(current *fleet.Device, id, key string, edit fleet.ProfileEdit) (fleet.Device, error) {
	now := time.Now()
	device := fleet.Device{ID: id, EnrolledAt: now.UTC()}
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
