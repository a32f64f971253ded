package node

import (
	"context"
	"errors"
	"io"

	"github.com/kingfleet/kingfleet/console"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
	"github.com/kingfleet/kingfleet/internal/store/postgres"
)

// stores is where a node keeps its state.
type stores struct {
	core      store.Core
	telemetry store.Telemetry
	roll      roll                             // nil on one machine
	backup    func() (console.Snapshot, error) // nil on PostgreSQL
	opened    []io.Closer
}

func (s *stores) open(ctx context.Context, config *Config) error {
	if config.Postgres != "" {
		return s.openPostgres(ctx, config)
	}
	return s.openBolt(config.DataDir)
}

func (s *stores) openBolt(dataDir string) error {
	core, err := bolt.Open(dataDir)
	if err != nil {
		return err
	}
	s.core, s.opened = core, append(s.opened, core)
	readings, err := bolt.OpenReadings(dataDir)
	if err != nil {
		return err
	}
	s.telemetry, s.opened = readings, append(s.opened, readings)
	s.backup = snapshotsOf(core, readings)
	return nil
}

func (s *stores) openPostgres(ctx context.Context, config *Config) error {
	core, err := postgres.Open(ctx, config.Postgres)
	if err != nil {
		return err
	}
	s.core, s.opened = core, append(s.opened, core)
	s.roll = core
	readings, err := postgres.OpenReadings(ctx, config.Postgres, config.UnitDatabases)
	if err != nil {
		return err
	}
	s.telemetry, s.opened = readings, append(s.opened, readings)
	return holdIfFromDump(ctx, core)
}

func (s *stores) close() (err error) {
	for _, opened := range s.opened {
		err = errors.Join(err, opened.Close())
	}
	return err
}
