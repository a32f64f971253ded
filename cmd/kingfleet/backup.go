package main

import (
	"context"
	"fmt"
	"os"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/node"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/control"
	"github.com/kingfleet/kingfleet/internal/service/backup"
)

// backupCommands are the subcommands that take a backup and come back from one.
type backupCommands struct {
	Backup  backupCommand  `cmd:"" help:"Copy a running single machine's data into one file."`
	Restore restoreCommand `cmd:"" help:"Make a data folder from a backup."`
	Hold    holdCommands   `cmd:"" help:"Review and release what a restored server holds back."`
}

type backupCommand struct {
	File string `arg:"" help:"The file to write, such as kingfleet.tar.gz."`
	clientFlags
}

func (c *backupCommand) Run(ctx context.Context) error {
	download, err := c.client().Backup(ctx)
	if err != nil {
		return err
	}
	defer download.Close()
	manifest, err := backup.Save(c.File, download)
	if err != nil {
		return err
	}
	return c.print(manifest, func(t *table) {
		t.row("Backup", c.File)
		t.row("Taken", manifest.TakenAt)
		t.row("Files", manifest.Files)
	})
}

type restoreCommand struct {
	File     string `arg:"" optional:"" help:"A file that kingfleet backup wrote."`
	DataDir  string `env:"KINGFLEET_DATA_DIR" default:"./data" help:"A new or empty folder."`
	Postgres string `placeholder:"URL" help:"In place of FILE: put on hold a database that was recovered from its files or to a point in time."`
	outputFlag
}

func (c *restoreCommand) Validate() error {
	if (c.File == "") == (c.Postgres == "") {
		return usagef("give a backup's FILE, or --postgres alone; to move a backup into PostgreSQL, restore it and then migrate")
	}
	return nil
}

func (c *restoreCommand) Run(ctx context.Context) error {
	hold, err := c.restore(ctx)
	if err != nil {
		return err
	}
	if !hold.Empty() {
		notef("What may have been canceled since then is on hold. Start the server, and see kingfleet hold show.")
	}
	return c.printHold("On hold", api.HoldSummary{Commands: hold.Commands, Events: len(hold.Events), Jobs: hold.Jobs})
}

func (c *restoreCommand) restore(ctx context.Context) (control.Hold, error) {
	if c.Postgres != "" {
		return node.HoldDatabase(ctx, c.Postgres)
	}
	file, err := os.Open(c.File)
	if err != nil {
		return control.Hold{}, err
	}
	defer file.Close()
	manifest, hold, err := backup.Restore(ctx, file, c.DataDir)
	if err != nil {
		return hold, fmt.Errorf("cannot restore %s: %w", c.File, err)
	}
	notef("%s is now as the server was at %s.", c.DataDir, timestamp(manifest.TakenAt))
	return hold, nil
}
