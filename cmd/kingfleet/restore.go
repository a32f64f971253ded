package main

import (
	"context"
	"fmt"
	"os"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli/operations"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/service/backup"
)

type restoreCommand struct {
	File     string `arg:"" optional:"" help:"A file that kingfleet backup wrote."`
	DataDir  string `env:"KINGFLEET_DATA_DIR" default:"./data" help:"A new or empty folder."`
	Postgres string `placeholder:"URL" help:"In place of FILE: put on hold a database that was recovered from its files or to a point in time."`
	cli.OutputFlag
}

func (c *restoreCommand) Validate() error {
	if (c.File == "") == (c.Postgres == "") {
		return cli.Usagef("give a backup's FILE, or --postgres alone; to move a backup into PostgreSQL, restore it and then migrate")
	}
	return nil
}

func (c *restoreCommand) Run(ctx context.Context) error {
	hold, err := c.restore(ctx)
	if err != nil {
		return err
	}
	if !hold.Empty() {
		cli.Notef("What may have been canceled since then is on hold. Start the server, and see kingfleet hold show.")
	}
	held := api.HoldSummary{Commands: hold.Commands, Events: len(hold.Events), Jobs: hold.Jobs, Configurations: len(hold.Configurations)}
	return c.Print(held, func(t *cli.Table) { t.Row("On hold", operations.DescribeHold(held)) })
}

func (c *restoreCommand) restore(ctx context.Context) (backup.Hold, error) {
	if c.Postgres != "" {
		return backup.HoldDatabase(ctx, c.Postgres)
	}
	file, err := os.Open(c.File)
	if err != nil {
		return backup.Hold{}, err
	}
	defer file.Close()
	manifest, hold, err := backup.Restore(ctx, file, c.DataDir)
	if err != nil {
		return hold, fmt.Errorf("cannot restore %s: %w", c.File, err)
	}
	cli.Notef("%s is now as the server was at %s.", c.DataDir, cli.Timestamp(manifest.TakenAt))
	return hold, nil
}
