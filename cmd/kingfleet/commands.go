package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

type commandsCommands struct {
	List   commandsListCommand   `cmd:"" help:"List commands, newest first."`
	Show   commandsShowCommand   `cmd:"" help:"Show a command, and who failed or declined it."`
	Cancel commandsCancelCommand `cmd:"" help:"Withdraw a command from every device."`
	Undo   commandsUndoCommand   `cmd:"" help:"Give each device back the setting that it had before a command."`
	Pause  steerCommand          `cmd:"" help:"Pause a rollout."`
	Resume steerCommand          `cmd:"" help:"Resume a rollout that is paused or has stopped itself."`
	Abort  steerCommand          `cmd:"" help:"End a rollout, and leave the devices that it has reached as they are."`
}

type commandsListCommand struct {
	InForce bool `help:"Only timed commands that are acting, or are yet to."`
	Limit   uint `default:"100" help:"The most to list; 0 for all."`
	clientFlags
}

func (c *commandsListCommand) Run(ctx context.Context) error {
	commands, err := firstOf(c.client().Commands(ctx, c.InForce), c.Limit)
	if err != nil {
		return err
	}
	return c.print(listing[api.Command]{commands}, func(t *table) {
		t.row("ID", "SENT", "NAME", "TARGET", "IN FORCE UNTIL", "DEVICES")
		for _, command := range commands {
			until := ""
			if command.InForce {
				until = timestamp(*command.EndsAt)
			}
			t.row(command.ID, command.CreatedAt, describeName(command.Terms), cmp.Or(command.Target.String(), "chosen by the "+string(command.SentBy.Kind)), until, describeCounts(command.Counts))
		}
	})
}

type commandsShowCommand struct {
	ID    string                  `arg:"" help:"The command's id."`
	State []command.DeliveryState `default:"failed,declined" help:"List the devices in these states."`
	Limit uint                    `default:"100" help:"The most devices to list in each state; 0 for all."`
	clientFlags
}

func (c *commandsShowCommand) Run(ctx context.Context) (err error) {
	client := c.client()
	var shown struct {
		api.Command
		Deliveries []api.Delivery `json:"deliveries"`
	}
	if shown.Command, err = client.Command(ctx, c.ID); err != nil {
		return err
	}
	shown.Deliveries = []api.Delivery{}
	if shown.CancelDeclined > 0 {
		c.State = append(c.State, api.CancelDeclined)
	}
	listed := make(map[string]bool)
	for _, state := range c.State {
		deliveries, err := firstOf(client.Deliveries(ctx, c.ID, state), c.Limit)
		if err != nil {
			return err
		}
		for _, d := range deliveries {
			if !listed[d.Device] {
				listed[d.Device], shown.Deliveries = true, append(shown.Deliveries, d)
			}
		}
	}
	return c.print(shown, func(t *table) {
		describeCommand(t, shown.Command)
		t.section(len(shown.Deliveries), "DEVICE", "STATE", "REPLY")
		for _, d := range shown.Deliveries {
			t.row(d.Device, d.State, describeReply(d.Outcome))
		}
	})
}

type commandsCancelCommand struct {
	ID string `arg:"" help:"The command's id."`
	clientFlags
}

func (c *commandsCancelCommand) Run(ctx context.Context) error {
	command, err := c.client().Cancel(ctx, c.ID)
	if err != nil {
		return err
	}
	notef("Withdrawn. A device that had already replied keeps its state below.")
	if command.Lasting {
		notef("This undoes nothing: devices that have the setting keep it. To give them back their own, run `kingfleet commands undo %s`.", command.ID)
	}
	return c.print(command, func(t *table) { describeCommand(t, command) })
}

// sender says what a name belongs to, unless it is a person's.
func sender(by access.Actor) string {
	if by.Kind == access.ByPerson && by.Name != "" {
		return by.Name
	}
	return strings.TrimSpace(string(by.Kind) + " " + by.Name)
}

func describeCommand(t *table, c api.Command) {
	t.row("ID", c.ID)
	describeTerms(t, c.Terms)
	t.field("Replaces", c.Replaces)
	t.row("Sent", fmt.Sprintf("%s by %s", timestamp(c.CreatedAt), sender(c.SentBy)))
	if c.EndsAt != nil {
		t.row("In force", c.InForce)
	}
	if c.OnHold {
		t.row("On hold", "since a restore; see kingfleet hold")
	}
	describeRollout(t, c)
	t.row("Devices", fmt.Sprintf("%d: %s", c.Total, describeCounts(c.Counts)))
	t.field("Limited", describeLimits(c.LimitedBy))
	if c.CancelDeclined > 0 {
		t.row("Cancel declined", "by "+plural(c.CancelDeclined, "device")+", which may still act on the command")
	}
}

func describeTerms(t *table, terms api.Terms) {
	t.row("Command", describeName(terms))
	t.row("Params", string(terms.Params))
	describeTemperatures(t, terms.Name, terms.Params)
	t.field("Target", terms.Target.String())
	if terms.StartsAt != nil {
		t.row("Starts", *terms.StartsAt)
	}
	if terms.EndsAt != nil {
		t.row("Ends", *terms.EndsAt)
	}
	if terms.Lasting {
		t.row("Ends", "never; it stays until it is changed or undone")
	}
	t.row("Expires", terms.ExpiresAt)
	t.field("Replace key", terms.ReplaceKey)
}

func describeName(terms api.Terms) string {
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

func describeReply(o api.Outcome) string {
	if string(o.Result) == "null" {
		return o.Reason
	}
	return strings.TrimSpace(o.Reason + " " + string(o.Result))
}
