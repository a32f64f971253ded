package operations

import (
	"context"
	"net/http"
	"strings"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli/commands"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/service/backup"
)

type BackupCommand struct {
	File string `arg:"" help:"The file to write, such as kingfleet.tar.gz."`
	cli.Connection
}

func (c *BackupCommand) Run(ctx context.Context) error {
	download, err := c.Client().Download(ctx, "/backup")
	if err != nil {
		return err
	}
	defer download.Close()
	manifest, err := backup.Save(c.File, download)
	if err != nil {
		return err
	}
	return c.Print(manifest, func(t *cli.Table) {
		t.Row("Backup", c.File)
		t.Row("Taken", manifest.TakenAt)
		t.Row("Files", manifest.Files)
	})
}

type HoldCommands struct {
	Show    holdShowCommand    `cmd:"" help:"List the commands and events on hold."`
	Release holdReleaseCommand `cmd:"" help:"Let one command go on, or all that is on hold."`
}

type holdShowCommand struct{ cli.Connection }

func (c *holdShowCommand) Run(ctx context.Context) error {
	return cli.Show(ctx, c.Connection, http.MethodGet, "/hold", nil, func(t *cli.Table, hold api.Hold) {
		t.Row("On hold", DescribeHold(api.HoldSummary{Commands: hold.CommandCount, Events: len(hold.Events), Jobs: hold.Jobs, Configurations: len(hold.Configurations)}))
		t.Field("Configurations", strings.Join(hold.Configurations, ", "))
		t.Section(len(hold.Commands), "COMMAND", "NAME", "TARGET", "SENT", "EXPIRES")
		for _, command := range hold.Commands {
			t.Row(command.ID, commands.DescribeName(command.Terms), command.Target, command.CreatedAt, command.ExpiresAt)
		}
		t.Section(len(hold.Events), "EVENT", "NAME", "TARGET", "STARTS", "ENDS")
		for _, event := range hold.Events {
			t.Row(event.ID, event.Name, event.Target, event.StartsAt, event.EndsAt)
		}
	})
}

type holdReleaseCommand struct {
	ID  string `arg:"" optional:"" help:"A command's id."`
	All bool   `help:"Release every command, event and configuration, and resume the jobs."`
	cli.Connection
}

func (c *holdReleaseCommand) Validate() error {
	if c.All == (c.ID != "") {
		return cli.Usagef("give either a command's id or --all")
	}
	return nil
}

func (c *holdReleaseCommand) Run(ctx context.Context) error {
	if c.All {
		return cli.Show(ctx, c.Connection, http.MethodPost, "/hold/release", nil, func(t *cli.Table, released api.HoldSummary) {
			t.Row("Released", DescribeHold(released))
		})
	}
	return cli.Show(ctx, c.Connection, http.MethodPost, api.Path("/commands", c.ID, "release"), nil, commands.Describe)
}

func DescribeHold(hold api.HoldSummary) string {
	jobs := "no jobs"
	if hold.Jobs {
		jobs = "all jobs"
	}
	if hold.Configurations > 0 {
		jobs += ", with " + cli.Plural(hold.Configurations, "configuration")
	}
	return cli.Plural(hold.Commands, "command") + ", " + cli.Plural(hold.Events, "event") + " and " + jobs
}
