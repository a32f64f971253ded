package broker

import (
	"context"
	"errors"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// lookUp returns the device or gateway with an id if it is wanted, and otherwise nil.
func (b *Broker) lookUp(ctx context.Context, id string, wanted func(*fleet.Device) bool) (*fleet.Device, error) {
	if device := b.config.Registry.Identity(id); device != nil && wanted(device) {
		return device, nil
	}
	if !b.strangers.Allow() {
		return nil, nil
	}
	// Another node may have enrolled or changed it since our last poll.
	ctx, cancel := context.WithTimeout(ctx, handoverPatience)
	defer cancel()
	if _, err := b.config.Registry.Sync(ctx); err != nil {
		return nil, err
	}
	if device := b.config.Registry.Identity(id); device != nil && wanted(device) {
		return device, nil
	}
	return nil, nil
}

// authenticate checks the key or token of a device or gateway, whichever way it came.
func (b *Broker) authenticate(ctx context.Context, id, secret string) (device *fleet.Device, pass fleet.Pass, refusal *cause) {
	device, err := b.lookUp(ctx, id, func(d *fleet.Device) (ok bool) {
		pass, ok = d.Admit(secret, time.Now())
		return ok && d.Gateway == ""
	})
	switch {
	case err != nil:
		return nil, pass, errUnavailable
	case device == nil:
		return nil, pass, errBadLogin
	case !device.KeyUnused:
		return device, pass, nil
	}
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	switch err := b.config.Control.ConfirmKey(ctx, device, pass); {
	case errors.Is(err, fleet.ErrConflict):
		return nil, pass, errBadLogin
	case err != nil:
		return nil, pass, errUnavailable
	}
	return device, pass, nil
}

// traceBadLogin tells a device's keepers what its caller is not told.
func (b *Broker) traceBadLogin(id, from string) {
	device := b.config.Registry.Identity(id)
	if device == nil {
		return
	}
	why := " with a wrong or revoked key, or an expired token"
	switch {
	case device.Deactivated:
		why = " while it is deactivated"
	case device.Gateway != "":
		why = ", but only gateway " + device.Gateway + " acts for it; clear its gateway to let it log in"
	}
	b.traces.add(device.Number, fleet.TraceRefused, "login from "+from+why)
}
