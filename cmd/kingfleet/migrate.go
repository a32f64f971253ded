package main

import (
	"context"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store/migrate"
)

type migrateCommand struct {
	DataDir      string                     `env:"KINGFLEET_DATA_DIR" default:"./data" help:"The data folder of a stopped server. It keeps its data."`
	Postgres     string                     `env:"KINGFLEET_POSTGRES" required:"" placeholder:"URL" help:"An empty PostgreSQL database."`
	UnitDatabase map[fleet.ScaleUnit]string `env:"KINGFLEET_UNIT_DATABASE" placeholder:"UNIT=URL" help:"Put a scale unit's readings in an empty database of its own."`
	cli.OutputFlag
}

func (c *migrateCommand) Validate() error {
	if c.Postgres == "" {
		return cli.Usagef("--postgres is empty; give a URL such as postgres://user:password@host:5432/database")
	}
	return nil
}

func (c *migrateCommand) Run(ctx context.Context) error {
	var moved []migrate.Tally
	err := migrate.Run(ctx, migrate.Config{
		DataDir: c.DataDir, Postgres: c.Postgres, UnitDatabases: c.UnitDatabase,
		Progress: func(tally migrate.Tally) {
			moved = append(moved, tally)
			cli.Notef("Copied and verified the %s.", tally.Kind)
		},
	})
	if err != nil {
		return err
	}
	cli.Notef("All is in PostgreSQL. Start the server with --postgres from now on.")
	return cli.PrintAll(c.OutputFlag, moved, []any{"DATA", "COUNT"}, func(t *cli.Table, tally migrate.Tally) { t.Row(tally.Kind, tally.Count) })
}
