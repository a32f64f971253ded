package control

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

// settingTTL lets a resident's choice wait out a night without a connection.
const settingTTL = fleet.Duration(24 * time.Hour)

// Home returns the devices of a housing unit, as of the call.
func (c *Control) Home(ctx context.Context, housingUnit string) (*roaring.Bitmap, error) {
	if _, err := c.registry.Sync(ctx); err != nil {
		return nil, err
	}
	return c.registry.Select(fleet.Target{HousingUnit: &housingUnit})
}

// HomeDevice says the same of a neighbor's device as of one that does not exist.
func (c *Control) HomeDevice(ctx context.Context, housingUnit, id string) (*device.Device, error) {
	device, err := c.Device(ctx, id)
	if fleet.IsRefusal(err) || err == nil && device.HousingUnit != housingUnit {
		return nil, fleet.NotFoundf("there is no device %.128q in your home; check its id, or add it by its code", id)
	}
	return device, err
}

// Adjust sends a resident's set_target or set_mode. It takes the place of the
// last one, so that a device that was away gets only the latest.
func (c *Control) Adjust(ctx context.Context, housingUnit, id, name string, params json.RawMessage, by access.Actor) (*command.Record, *device.Device, error) {
	device, err := c.HomeDevice(ctx, housingUnit, id)
	if err != nil {
		return nil, nil, err
	}
	record, err := c.Send(ctx, Order{By: by, Request: command.CommandRequest{
		Name:       name,
		Params:     params,
		Target:     fleet.Target{Device: &id, HousingUnit: &housingUnit},
		TTL:        new(settingTTL),
		ReplaceKey: fmt.Sprintf("home:%d:%s", device.Number, name),
	}})
	return record, device, err
}

// OptOut withdraws a shed from a home, unless it is an emergency.
func (c *Control) OptOut(ctx context.Context, housingUnit, shed string) error {
	home, err := c.Home(ctx, housingUnit)
	if err != nil {
		return err
	}
	return c.store.OptOut(ctx, shed, home, c.Now())
}
