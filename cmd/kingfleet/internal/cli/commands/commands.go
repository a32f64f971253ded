// Package commands has the subcommands that send commands and follow them. Jobs and
// events send commands too, so it lends them its flags and descriptions.
package commands

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

type Commands struct {
	List   listCommand   `cmd:"" help:"List commands, newest first."`
	Show   showCommand   `cmd:"" help:"Show a command, and who failed or declined it."`
	Cancel cancelCommand `cmd:"" help:"Withdraw a command from every device."`
	Undo   undoCommand   `cmd:"" help:"Give each device back the setting that it had before a command."`
	Pause  steerCommand  `cmd:"" help:"Pause a rollout."`
	Resume steerCommand  `cmd:"" help:"Resume a rollout that is paused or has stopped itself."`
	Abort  steerCommand  `cmd:"" help:"End a rollout, and leave the devices that it has reached as they are."`
}

type listCommand struct {
	InForce bool `help:"Only timed commands that are acting, or are yet to."`
	Limit   uint `default:"100" help:"The most to list; 0 for all."`
	cli.Connection
}

func (c *listCommand) Run(ctx context.Context) error {
	commands := api.List[api.Command](ctx, c.Client(), "/commands", url.Values{"in_force": {strconv.FormatBool(c.InForce)}})
	headings := []any{"ID", "SENT", "NAME", "TARGET", "IN FORCE UNTIL", "DEVICES"}
	return cli.List(c.OutputFlag, commands, c.Limit, headings, func(t *cli.Table, command api.Command) {
		until := ""
		if command.InForce {
			until = cli.Timestamp(*command.EndsAt)
		}
		t.Row(command.ID, command.CreatedAt, DescribeName(command.Terms), cmp.Or(command.Target.String(), "chosen by the "+string(command.SentBy.Kind)), until, describeCounts(command.Counts))
	})
}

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
	return c.Print(shown, func(t *cli.Table) {
		Describe(t, shown.Command)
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
	cli.Notef("Withdrawn. A device that had already replied keeps its state below.")
	if command.Lasting {
		cli.Notef("This undoes nothing: devices that have the setting keep it. To give them back their own, run `kingfleet commands undo %s`.", command.ID)
	}
	return c.Print(command, func(t *cli.Table) { Describe(t, command) })
}

// sender says what a name belongs to, unless it is a person's.
func sender(by api.Actor) string {
	if by.Kind == access.ByPerson && by.Name != "" {
		return by.Name
	}
	return strings.TrimSpace(string(by.Kind) + " " + by.Name)
}

func Describe(t *cli.Table, c api.Command) {
	t.Row("ID", c.ID)
	describeTerms(t, c.Terms)
	t.Field("Replaces", c.Replaces)
	t.Row("Sent", fmt.Sprintf("%s by %s", cli.Timestamp(c.CreatedAt), sender(c.SentBy)))
	if c.EndsAt != nil {
		t.Row("In force", c.InForce)
	}
	if c.OnHold {
		t.Row("On hold", "since a restore; see kingfleet hold")
	}
	describeRollout(t, c)
	t.Row("Devices", fmt.Sprintf("%d: %s", c.Total, describeCounts(c.Counts)))
	t.Field("Limited", describeLimits(c.LimitedBy))
	if c.CancelDeclined > 0 {
		t.Row("Cancel declined", "by "+cli.Plural(c.CancelDeclined, "device")+", which may still act on the command")
	}
}

func describeTerms(t *cli.Table, terms api.Terms) {
	t.Row("Command", DescribeName(terms))
	t.Row("Params", string(terms.Params))
	describeTemperatures(t, terms.Name, terms.Params)
	t.Field("Target", terms.Target.String())
	if terms.StartsAt != nil {
		t.Row("Starts", *terms.StartsAt)
	}
	if terms.EndsAt != nil {
		t.Row("Ends", *terms.EndsAt)
	}
	if terms.Lasting {
		t.Row("Ends", "never; it stays until it is changed or undone")
	}
	t.Row("Expires", terms.ExpiresAt)
	t.Field("Replace key", terms.ReplaceKey)
}

func DescribeName(terms api.Terms) string {
	if terms.Priority == command.Emergency {
		return terms.Name + " (emergency)"
	}
	return terms.Name
}

func describeCounts(counts command.Counts) string {
	var parts []string
	for _, state := range command.DeliveryStates {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[state], state))
		}
	}
	return strings.Join(parts, ", ")
}

var limitWords = map[command.Limit]string{
	command.LimitOptOut: "opted out", command.LimitDay: "past the daily limit", command.LimitCrowded: "under too many sheds",
}

func describeLimits(counts map[command.Limit]int) string {
	var parts []string
	for _, limit := range command.Limits {
		if counts[limit] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[limit], limitWords[limit]))
		}
	}
	return strings.Join(parts, ", ")
}

func DescribeReply(o api.Outcome) string {
	if string(o.Result) == "null" {
		return o.Reason
	}
	return strings.TrimSpace(o.Reason + " " + string(o.Result))
}
