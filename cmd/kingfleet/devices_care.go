package main

import (
	"context"
	"time"

	"github.com/alecthomas/kong"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

// deviceCareCommands are the subcommands of devices that change one of them.
type deviceCareCommands struct {
	Activate     devicesActivateCommand `cmd:"" help:"Enroll the device that shows an activation code."`
	Move         devicesMoveCommand     `cmd:"" help:"Move a device to another home, whose residents see nothing from before."`
	Key          deviceActionCommand    `cmd:"" help:"Replace a device's key at once, and print the new one."`
	Rotate       devicesRotateCommand   `cmd:"" help:"Print a new key for a device, and let the old one work a while longer."`
	Revoke       deviceActionCommand    `cmd:"" help:"End a device's key, tokens and connection."`
	RevokeTokens deviceActionCommand    `cmd:"" help:"End a device's tokens, and leave its key."`
	Deactivate   deviceActionCommand    `cmd:"" help:"Take a device out of service. It keeps its key and data."`
	Reactivate   deviceActionCommand    `cmd:"" help:"Put a device back in service."`
	Delete       devicesDeleteCommand   `cmd:"" help:"Delete a device with its readings, for good."`
}

type deviceArgument struct {
	ID string `arg:"" help:"The device's id."`
	clientFlags
}

func (f outputFlag) printDevice(d api.Device, key string) error {
	if key == "" {
		return f.print(d, func(t *table) { describeDevice(t, d) })
	}
	return f.printKey(api.KeyedDevice{Device: d, Key: key}, key)
}

func (f outputFlag) printKey(result any, key string) error {
	notef("This key is shown only once.")
	return f.print(result, func(t *table) { t.row(key) })
}

// A deviceActionCommand has the name of the route that it calls.
type deviceActionCommand struct{ deviceArgument }

func (c *deviceActionCommand) Run(ctx context.Context, line *kong.Context) error {
	device, err := c.client().ChangeDevice(ctx, c.ID, line.Selected().Name, nil)
	if err != nil {
		return err
	}
	return c.printDevice(device.Device, device.Key)
}

type devicesRotateCommand struct {
	deviceArgument
	Overlap time.Duration `default:"1h" help:"How long the old key goes on working."`
}

func (c *devicesRotateCommand) Run(ctx context.Context) error {
	device, err := c.client().ChangeDevice(ctx, c.ID, "rotate", api.KeyRotation{Overlap: new(fleet.Duration(c.Overlap))})
	if err != nil {
		return err
	}
	return c.printDevice(device.Device, device.Key)
}

type homeFlags struct {
	Neighborhood *string `placeholder:"ID" help:"That home's neighborhood."`
	Feeder       *string `placeholder:"ID" help:"That home's feeder."`
}

func (f homeFlags) edit(housingUnit string) device.ProfileEdit {
	return device.ProfileEdit{HousingUnit: &housingUnit, Neighborhood: f.Neighborhood, Feeder: f.Feeder}
}

type devicesActivateCommand struct {
	Code        string `arg:"" help:"The code on the device's display, such as WDJB-MJHT."`
	HousingUnit string `placeholder:"ID" help:"The home that the device is in. A replacement for a revoked device needs none."`
	homeFlags
	clientFlags
}

func (c *devicesActivateCommand) Run(ctx context.Context) error {
	device, err := c.client().Activate(ctx, api.ActivationApproval{ActivationCode: api.ActivationCode{Code: c.Code}, ProfileEdit: c.edit(c.HousingUnit)})
	if err != nil {
		return err
	}
	return c.printDevice(device, "")
}

type devicesMoveCommand struct {
	deviceArgument
	HousingUnit string `required:"" placeholder:"ID" help:"The home that the device moves to."`
	homeFlags
	LeaveExemption bool `help:"Do not bring the old home's exemption to the new one."`
}

func (c *devicesMoveCommand) Run(ctx context.Context) error {
	edit := c.edit(c.HousingUnit)
	if c.LeaveExemption {
		device, err := c.client().Device(ctx, c.ID)
		if err != nil {
			return err
		}
		if device.HousingUnit != c.HousingUnit { // or this would end its home's exemption
			edit.Exempt = new(false)
		}
	}
	device, err := c.client().EditDevice(ctx, c.ID, edit)
	if err != nil {
		return err
	}
	return c.printDevice(device, "")
}

type devicesDeleteCommand struct {
	deviceArgument
	Yes bool `short:"y" help:"Do not ask first."`
}

func (c *devicesDeleteCommand) Run(ctx context.Context) error {
	if !c.Yes {
		if err := confirm(ctx, "Delete "+harmless(c.ID)+" and all its readings?"); err != nil {
			return err
		}
	}
	if err := c.client().DeleteDevice(ctx, c.ID); err != nil {
		return err
	}
	notef("Deleted %s.", c.ID)
	return nil
}
