package main

import (
	"context"
	"fmt"
	"os"

	"github.com/kingfleet/kingfleet/internal/api"
)

type commandsUndoCommand struct {
	ID     string `arg:"" help:"The id of a set_target or set_mode."`
	DryRun bool   `help:"Say what each device would get, but change nothing."`
	Yes    bool   `short:"y" help:"On a terminal, undo without asking."`
	clientFlags
}

// Run asks only a person at a terminal: unlike a target, an id cannot be wider than was meant.
func (c *commandsUndoCommand) Run(ctx context.Context) error {
	if !c.DryRun && !c.Yes && isTerminal(os.Stdin) {
		if err := c.ask(ctx); err != nil {
			return err
		}
	}
	undo, err := c.client().Undo(ctx, c.ID, c.DryRun)
	switch {
	case err != nil:
		return err
	case c.DryRun:
		notef("This is a dry run; nothing was sent.")
	case len(undo.Values) == 0:
		notef("No device is to be given a value, so nothing was sent.")
	}
	if undo.UnknownCount > 0 {
		notef("The earlier value of %s is unknown. Those keep the command's; send them one.", plural(undo.UnknownCount, "device"))
	}
	return c.print(undo, func(t *table) {
		t.row("Undoes", undo.Undoes)
		t.row("Left as they are", describeLeftAlone(undo))
		t.section(len(undo.Values), "COMMAND", "PARAMS", "DEVICES", "EXEMPT", "LIMITED", "ID")
		for _, v := range undo.Values {
			t.row(v.Name, string(v.Params), v.Devices, v.Exempt, v.Limited, v.Command)
		}
		title := "EARLIER VALUE UNKNOWN"
		if len(undo.Unknown) < undo.UnknownCount {
			title += fmt.Sprintf(" (THE FIRST %d)", len(undo.Unknown))
		}
		t.section(len(undo.Unknown), title)
		for _, id := range undo.Unknown {
			t.row(id)
		}
	})
}

func (c *commandsUndoCommand) ask(ctx context.Context) error {
	plan, err := c.client().Undo(ctx, c.ID, true)
	if err != nil {
		return err
	}
	for _, value := range plan.Values {
		notef("%s %s to %s.", value.Name, value.Params, plural(value.Devices, "device"))
	}
	notef("Left as they are: %s.", describeLeftAlone(plan))
	return confirm(ctx, "Undo it?")
}

func describeLeftAlone(u api.Undo) string {
	return fmt.Sprintf("%d already back, %d changed since, %d never reached, %d deactivated or deleted, %d unknown",
		u.Already, u.Changed, u.Unreached, u.Inactive, u.UnknownCount)
}
