// Package commands has the subcommands that send commands and follow them. Jobs and
// events send commands too, so it lends them its flags and descriptions.
package commands

import (
	"context"
	"net/url"
	"strconv"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

type Commands struct {
	List        listCommand        `cmd:"" help:"List commands, newest first."`
	Show        showCommand        `cmd:"" help:"Show a command, and who failed or declined it."`
	Cancel      cancelCommand      `cmd:"" help:"Withdraw a command from every device."`
	Emergencies emergenciesCommand `cmd:"" help:"Say whom each emergency holds, and who is returning from one."`
	Undo        undoCommand        `cmd:"" help:"Give each device back the setting that it had before a command."`
	Pause       steerCommand       `cmd:"" help:"Pause a rollout."`
	Resume      steerCommand       `cmd:"" help:"Resume a rollout that is paused or has stopped itself."`
	Abort       steerCommand       `cmd:"" help:"End a rollout, and leave the devices that it has reached as they are."`
}

type listCommand struct {
	InForce bool `help:"Only timed commands that are acting, or are yet to."`
	Limit   uint `default:"100" help:"The most to list; 0 for all."`
	cli.Connection
}

func (c *listCommand) Run(ctx context.Context) error {
	commands := api.List[api.Command](ctx, c.Client(), "/commands", url.Values{
		"in_force": {strconv.FormatBool(c.InForce)}, "folded": {strconv.FormatBool(!c.JSON())},
	})
	headings := []any{"ID", "SENT", "NAME", "TARGET", "STATUS", "IN FORCE UNTIL", "DEVICES"}
	return cli.List(c.OutputFlag, commands, c.Limit, headings, func(t *cli.Table, command api.Command) {
		until := ""
		if command.InForce {
			until = cli.Timestamp(*command.EndsAt)
		}
		t.Row(command.ID, command.CreatedAt, DescribeName(command.Terms), describeTarget(command), words(command.Status), until, describeCounts(command))
	})
}

// mostCancels is how many of its latest cancels are shown under a command.
const mostCancels = 10

type showCommand struct {
	ID    string                  `arg:"" help:"The command's id."`
	State []command.DeliveryState `default:"failed,declined" help:"List the devices in these states."`
	Limit uint                    `default:"100" help:"The most devices to list in each state; 0 for all."`
	cli.Connection
}

func (c *showCommand) Run(ctx context.Context) (err error) {
	client, path := c.Client(), api.Path("/commands", c.ID)
	var shown struct {
		api.Command
		Deliveries []api.Delivery `json:"deliveries"`
	}
	if shown.Command, err = api.Get[api.Command](ctx, client, path); err != nil {
		return err
	}
	shown.Deliveries = []api.Delivery{}
	if shown.CancelDeclined > 0 {
		c.State = append(c.State, api.CancelDeclined)
	}
	listed := make(map[string]bool)
	for _, state := range c.State {
		deliveries, err := cli.FirstOf(api.List[api.Delivery](ctx, client, path+"/deliveries", url.Values{"state": {string(state)}}), c.Limit)
		if err != nil {
			return err
		}
		for _, d := range deliveries {
			if !listed[d.Device] {
				listed[d.Device], shown.Deliveries = true, append(shown.Deliveries, d)
			}
		}
	}
	cancels, err := cli.FirstOf(api.List[api.Command](ctx, client, path+"/cancels", nil), mostCancels)
	if err != nil {
		return err
	}
	return c.Print(shown, func(t *cli.Table) {
		Describe(t, shown.Command)
		t.Section(len(cancels), "CANCEL", "SENT", "DEVICES")
		for _, cancel := range cancels {
			t.Row(cancel.ID, cancel.CreatedAt, describeCounts(cancel))
		}
		t.Section(len(shown.Deliveries), "DEVICE", "STATE", "REPLY")
		for _, d := range shown.Deliveries {
			t.Row(d.Device, d.State, DescribeReply(d.Outcome))
		}
	})
}

type cancelCommand struct {
	ID string `arg:"" help:"The command's id."`
	cli.Connection
}

func (c *cancelCommand) Run(ctx context.Context) error {
	command, err := api.Post[api.Command](ctx, c.Client(), api.Path("/commands", c.ID, "cancel"), nil)
	if err != nil {
		return err
	}
	if command.CanceledAt == nil {
		cli.Notef("It had already finished.")
	} else {
		cli.Notef("Withdrawn. A device that had already replied keeps its state below.")
	}
	if command.Lasting {
		cli.Notef("This undoes nothing: devices that have the setting keep it. To give them back their own, run `kingfleet commands undo %s`.", command.ID)
	}
	return c.Print(command, func(t *cli.Table) { Describe(t, command) })
}
