package node

import (
	"context"
	"errors"
	"io"

	"github.com/kingfleet/kingfleet/internal/cluster/failover"
	"github.com/kingfleet/kingfleet/internal/service/backup"
	"github.com/kingfleet/kingfleet/internal/service/nodes"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
	"github.com/kingfleet/kingfleet/internal/store/postgres"
)

// stores is where a node keeps its state.
type stores struct {
	core      *store.Store
	telemetry store.Telemetry
	reserve   store.Reserve
	postgres  *postgres.Backend                // nil on one machine
	snapshot  func() (*backup.Snapshot, error) // nil on PostgreSQL
	opened    []io.Closer
}

func (s *stores) open(ctx context.Context, config *Config, after *failover.Loss) (err error) {
	if config.Postgres != "" {
		err = s.openPostgres(ctx, config, after)
	} else {
		err = s.openBolt(ctx, config.DataDir)
	}
	if err != nil {
		return err
	}
	_ = s.reserve.Keep(ctx) // before anything can use up its room; the disk's upkeep tells of a failure
	s.core.Spare(s.reserve)
	s.telemetry = nodes.SparingTelemetry{Telemetry: s.telemetry, Reserve: s.reserve}
	return nil
}

func (s *stores) openBolt(ctx context.Context, dataDir string) error {
	core, err := bolt.Open(dataDir)
	if err != nil {
		return err
	}
	s.core, s.opened = store.New(core), append(s.opened, core)
	readings, err := bolt.OpenReadings(dataDir)
	if err != nil {
		return err
	}
	s.telemetry, s.opened = readings, append(s.opened, readings)
	s.snapshot = func() (*backup.Snapshot, error) { return backup.Take(core, readings) }
	s.reserve = bolt.NewReserve(core, readings)
	return backup.HoldIfUnpacked(ctx, s.core, dataDir)
}

func (s *stores) openPostgres(ctx context.Context, config *Config, after *failover.Loss) error {
	core, err := postgres.Open(ctx, config.Postgres)
	if err != nil {
		return err
	}
	s.core, s.opened = store.New(core), append(s.opened, core)
	s.postgres = core
	readings, err := postgres.OpenReadings(ctx, config.Postgres, config.UnitDatabases)
	if err != nil {
		return err
	}
	s.telemetry, s.opened = readings, append(s.opened, readings)
	s.reserve = postgres.NewReserve(core, readings)
	if err := backup.HoldIfFromDump(ctx, s.core, core); err != nil {
		return err
	}
	return failover.Mend(ctx, s.core, core, after)
}

func (s *stores) close() (err error) {
	for _, opened := range s.opened {
		err = errors.Join(err, opened.Close())
	}
	return err
}
