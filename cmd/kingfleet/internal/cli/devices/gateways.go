package devices

import (
	"context"
	"errors"

	"github.com/alecthomas/kong"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/internal/api"
)

type GatewayCommands struct {
	Add    gatewaysAddCommand    `cmd:"" help:"Enroll gateways, and print their keys this once, as CSV."`
	List   gatewaysListCommand   `cmd:"" help:"List gateways, in the order of enrollment."`
	Key    gatewayActionCommand  `cmd:"" help:"Replace a gateway's key at once, and print the new one."`
	Revoke gatewayActionCommand  `cmd:"" help:"End a gateway's key, tokens and connection."`
	Delete gatewaysDeleteCommand `cmd:"" help:"Delete a gateway that has no devices."`
}

type gatewaysAddCommand struct {
	IDs []string `arg:"" name:"id" help:"An id that no device or gateway has."`
	cli.Connection
}

// Run prints the keys that it got even if a later gateway is refused.
func (c *gatewaysAddCommand) Run(ctx context.Context) (err error) {
	var added []api.KeyedGateway
	for _, id := range c.IDs {
		var gateway api.KeyedGateway
		if gateway, err = api.Post[api.KeyedGateway](ctx, c.Client(), "/gateways", api.GatewayEnrollment{ID: id}); err != nil {
			break
		}
		added = append(added, gateway)
	}
	if len(added) == 0 {
		return err
	}
	return errors.Join(err, cli.PrintAll(c.OutputFlag, added, []any{"id,key"}, func(t *cli.Table, g api.KeyedGateway) {
		t.Row(g.ID + "," + g.Key) // neither can hold a comma or a quote
	}))
}

type gatewaysListCommand struct {
	Limit uint `help:"The most to list; all by default."`
	cli.Connection
}

func (c *gatewaysListCommand) Run(ctx context.Context) error {
	gateways := api.List[api.Gateway](ctx, c.Client(), "/gateways", nil)
	return cli.List(c.OutputFlag, gateways, c.Limit, []any{"ID", "STATUS", "DEVICES", "NODE"}, func(t *cli.Table, g api.Gateway) {
		t.Row(g.ID, describeGateway(g), g.Devices, g.Node)
	})
}

func describeGateway(g api.Gateway) string {
	return describeStatus(api.Device{Online: g.Online, Revoked: g.Revoked})
}

type gatewayArgument struct {
	ID string `arg:"" help:"The gateway's id."`
	cli.Connection
}

// A gatewayActionCommand has the name of the route that it calls.
type gatewayActionCommand struct{ gatewayArgument }

func (c *gatewayActionCommand) Run(ctx context.Context, line *kong.Context) error {
	changed, err := api.Post[api.KeyedGateway](ctx, c.Client(), api.Path("/gateways", c.ID, line.Selected().Name), nil)
	switch {
	case err != nil:
		return err
	case changed.Key != "":
		return printKey(c.OutputFlag, changed, changed.Key)
	}
	return c.Print(changed.Gateway, func(t *cli.Table) { t.Row(changed.ID, describeGateway(changed.Gateway)) })
}

type gatewaysDeleteCommand struct{ gatewayArgument }

func (c *gatewaysDeleteCommand) Run(ctx context.Context) error {
	return c.Delete(ctx, api.Path("/gateways", c.ID), "Deleted "+c.ID+".")
}
