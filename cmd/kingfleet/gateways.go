package main

import (
	"context"
	"errors"

	"github.com/alecthomas/kong"

	"github.com/kingfleet/kingfleet/internal/api"
)

type gatewaysCommands struct {
	Add    gatewaysAddCommand    `cmd:"" help:"Enroll gateways, and print their keys this once, as CSV."`
	List   gatewaysListCommand   `cmd:"" help:"List gateways, in the order of enrollment."`
	Key    gatewayActionCommand  `cmd:"" help:"Replace a gateway's key at once, and print the new one."`
	Revoke gatewayActionCommand  `cmd:"" help:"End a gateway's key, tokens and connection."`
	Delete gatewaysDeleteCommand `cmd:"" help:"Delete a gateway that has no devices."`
}

type gatewaysAddCommand struct {
	IDs []string `arg:"" name:"id" help:"An id that no device or gateway has."`
	clientFlags
}

// Run prints the keys that it got even if a later gateway is refused.
func (c *gatewaysAddCommand) Run(ctx context.Context) (err error) {
	var added []api.KeyedGateway
	for _, id := range c.IDs {
		var gateway api.KeyedGateway
		if gateway, err = c.client().EnrollGateway(ctx, api.GatewayEnrollment{ID: id}); err != nil {
			break
		}
		added = append(added, gateway)
	}
	if len(added) == 0 {
		return err
	}
	return errors.Join(err, c.print(listing[api.KeyedGateway]{added}, func(t *table) {
		t.row("id,key")
		for _, g := range added {
			t.row(g.ID + "," + g.Key) // neither can hold a comma or a quote
		}
	}))
}

type gatewaysListCommand struct {
	Limit uint `help:"The most to list; all by default."`
	clientFlags
}

func (c *gatewaysListCommand) Run(ctx context.Context) error {
	gateways, err := firstOf(c.client().Gateways(ctx), c.Limit)
	if err != nil {
		return err
	}
	return c.print(listing[api.Gateway]{gateways}, func(t *table) {
		t.row("ID", "STATUS", "DEVICES", "NODE")
		for _, g := range gateways {
			t.row(g.ID, describeGateway(g), g.Devices, g.Node)
		}
	})
}

func describeGateway(g api.Gateway) string {
	return describeStatus(api.Device{Online: g.Online, Revoked: g.Revoked})
}

type gatewayArgument struct {
	ID string `arg:"" help:"The gateway's id."`
	clientFlags
}

// A gatewayActionCommand has the name of the route that it calls.
type gatewayActionCommand struct{ gatewayArgument }

func (c *gatewayActionCommand) Run(ctx context.Context, line *kong.Context) error {
	changed, err := c.client().ChangeGateway(ctx, c.ID, line.Selected().Name)
	switch {
	case err != nil:
		return err
	case changed.Key != "":
		return c.printKey(changed, changed.Key)
	}
	return c.print(changed.Gateway, func(t *table) { t.row(changed.ID, describeGateway(changed.Gateway)) })
}

type gatewaysDeleteCommand struct{ gatewayArgument }

func (c *gatewaysDeleteCommand) Run(ctx context.Context) error {
	if err := c.client().DeleteGateway(ctx, c.ID); err != nil {
		return err
	}
	notef("Deleted %s.", c.ID)
	return nil
}
