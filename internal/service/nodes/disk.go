package nodes

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"

	"github.com/kingfleet/kingfleet/internal/cluster"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
)

const alertDiskFull alert.Kind = "disk_full"

// A Disk keeps a reserve of room for commands, and tells when there is no other.
type Disk struct {
	reserve store.Reserve
	alarm   *cluster.Alarm
	full    atomic.Bool
}

func NewDisk(store *store.Store, reserve store.Reserve, log *slog.Logger) *Disk {
	return &Disk{reserve: reserve, alarm: cluster.NewAlarm(store, log, alertDiskFull, "the disk")}
}

// Replenish restores the reserve, as far as there is room. It is for one goroutine.
func (d *Disk) Replenish(ctx context.Context) error {
	err := d.reserve.Keep(ctx)
	d.full.Store(errors.Is(err, store.ErrFull))
	if short := d.Shortage(); short != nil {
		d.alarm.Raise(ctx, "readings, rollups and imports wait: %v", short)
	}
	return err
}

// Shortage returns an error while there is no room but the reserve.
func (d *Disk) Shortage() error {
	if err := cmp.Or(d.reserve.Room(), d.reserve.RoomForReadings(0)); errors.Is(err, store.ErrReserved) {
		return err
	}
	return nil
}

// Full reports whether not even a command can be stored.
func (d *Disk) Full() bool { return d.full.Load() }

// SparingTelemetry refuses the writes of bulk data that would eat into the reserve.
type SparingTelemetry struct {
	store.Telemetry
	Reserve store.Reserve
}

func (s SparingTelemetry) AppendReadings(ctx context.Context, unit fleet.ScaleUnit, readings []reading.Reading) error {
	if err := s.Reserve.RoomForReadings(unit); err != nil {
		return err
	}
	return s.Telemetry.AppendReadings(ctx, unit, readings)
}

func (s SparingTelemetry) SaveRollups(ctx context.Context, batch store.RollupBatch) error {
	if err := s.Reserve.Room(); err != nil {
		return err
	}
	return s.Telemetry.SaveRollups(ctx, batch)
}
