package main

import (
	"context"

	"github.com/kingfleet/kingfleet/internal/api"
)

type holdCommands struct {
	Show    holdShowCommand    `cmd:"" help:"List the commands and events on hold."`
	Release holdReleaseCommand `cmd:"" help:"Let one command go on, or all that is on hold."`
}

type holdShowCommand struct{ clientFlags }

func (c *holdShowCommand) Run(ctx context.Context) error {
	hold, err := c.client().Hold(ctx)
	if err != nil {
		return err
	}
	return c.print(hold, func(t *table) {
		t.row("On hold", describeHold(api.HoldSummary{Commands: hold.CommandCount, Events: len(hold.Events), Jobs: hold.Jobs}))
		t.section(len(hold.Commands), "COMMAND", "NAME", "TARGET", "SENT", "EXPIRES")
		for _, command := range hold.Commands {
			t.row(command.ID, describeName(command.Terms), command.Target, command.CreatedAt, command.ExpiresAt)
		}
		t.section(len(hold.Events), "EVENT", "NAME", "TARGET", "STARTS", "ENDS")
		for _, event := range hold.Events {
			t.row(event.ID, event.Name, event.Target, event.StartsAt, event.EndsAt)
		}
	})
}

type holdReleaseCommand struct {
	ID  string `arg:"" optional:"" help:"A command's id."`
	All bool   `help:"Release every command and event, and resume the jobs."`
	clientFlags
}

func (c *holdReleaseCommand) Validate() error {
	if c.All == (c.ID != "") {
		return usagef("give either a command's id or --all")
	}
	return nil
}

func (c *holdReleaseCommand) Run(ctx context.Context) error {
	if c.All {
		released, err := c.client().ReleaseHold(ctx)
		if err != nil {
			return err
		}
		return c.printHold("Released", released)
	}
	command, err := c.client().Release(ctx, c.ID)
	if err != nil {
		return err
	}
	return c.print(command, func(t *table) { describeCommand(t, command) })
}

func (f outputFlag) printHold(heading string, hold api.HoldSummary) error {
	return f.print(hold, func(t *table) { t.row(heading, describeHold(hold)) })
}

func describeHold(hold api.HoldSummary) string {
	jobs := "no jobs"
	if hold.Jobs {
		jobs = "all jobs"
	}
	return plural(hold.Commands, "command") + ", " + plural(hold.Events, "event") + " and " + jobs
}
