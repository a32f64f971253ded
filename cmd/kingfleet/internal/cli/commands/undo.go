package commands

import (
	"context"
	"fmt"
	"os"
	"strconv"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/internal/api"
)

type undoCommand struct {
	ID     string `arg:"" help:"The id of a set_target or set_mode."`
	DryRun bool   `help:"Say what each device would get, but change nothing."`
	Yes    bool   `short:"y" help:"On a terminal, undo without asking."`
	cli.Connection
}

// Run asks only a person at a terminal: unlike a target, an id cannot be wider than was meant.
func (c *undoCommand) Run(ctx context.Context) error {
	if !c.DryRun && !c.Yes && cli.IsTerminal(os.Stdin) {
		if err := c.ask(ctx); err != nil {
			return err
		}
	}
	undo, err := c.undo(ctx, c.DryRun)
	switch {
	case err != nil:
		return err
	case c.DryRun:
		cli.Notef("This is a dry run; nothing was sent.")
	case len(undo.Values) == 0:
		cli.Notef("No device is to be given a value, so nothing was sent.")
	}
	if undo.UnknownCount > 0 {
		cli.Notef("The earlier value of %s is unknown. Those keep the command's; send them one.", cli.Plural(undo.UnknownCount, "device"))
	}
	return c.Print(undo, func(t *cli.Table) {
		t.Row("Undoes", undo.Undoes)
		t.Row("Left as they are", describeLeftAlone(undo))
		t.Section(len(undo.Values), "COMMAND", "PARAMS", "DEVICES", "EXEMPT", "LIMITED", "ID")
		for _, v := range undo.Values {
			t.Row(v.Name, string(v.Params), v.Devices, v.Exempt, v.Limited, v.Command)
		}
		title := "EARLIER VALUE UNKNOWN"
		if len(undo.Unknown) < undo.UnknownCount {
			title += fmt.Sprintf(" (THE FIRST %d)", len(undo.Unknown))
		}
		t.Section(len(undo.Unknown), title)
		for _, id := range undo.Unknown {
			t.Row(id)
		}
	})
}

// undo may take minutes for a large fleet.
func (c *undoCommand) undo(ctx context.Context, dryRun bool) (api.Undo, error) {
	return api.Post[api.Undo](ctx, c.Client().Patient(), api.Path("/commands", c.ID, "undo")+"?dry_run="+strconv.FormatBool(dryRun), nil)
}

func (c *undoCommand) ask(ctx context.Context) error {
	plan, err := c.undo(ctx, true)
	if err != nil {
		return err
	}
	for _, value := range plan.Values {
		cli.Notef("%s %s to %s.", value.Name, value.Params, cli.Plural(value.Devices, "device"))
	}
	cli.Notef("Left as they are: %s.", describeLeftAlone(plan))
	return cli.Confirm(ctx, "Undo it?")
}

func describeLeftAlone(u api.Undo) string {
	return fmt.Sprintf("%d already back, %d changed since, %d never reached, %d deactivated or deleted, %d unknown",
		u.Already, u.Changed, u.Unreached, u.Inactive, u.UnknownCount)
}
