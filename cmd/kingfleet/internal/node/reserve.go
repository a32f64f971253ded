package node

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/kingfleet/kingfleet/internal/cluster"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
)

const alertDiskFull alert.Kind = "disk_full"

// keepReserve replenishes the reserve, and tells of a disk that is full.
func (n *Node) keepReserve(ctx context.Context) error {
	reserve, alarm := n.stores.reserve, n.newAlarm(alertDiskFull, "the disk")
	return n.repeat(ctx, "keep room for commands", cluster.PollInterval, func() error {
		err := reserve.Keep(ctx)
		n.full.Store(errors.Is(err, store.ErrFull))
		if short := n.shortOfRoom(); short != nil {
			alarm.raise(ctx, "readings, rollups and imports wait: %v", short)
		}
		return err
	})
}

func (n *Node) shortOfRoom() error {
	if err := cmp.Or(n.stores.reserve.Room(), n.stores.reserve.RoomForReadings(0)); errors.Is(err, store.ErrReserved) {
		return err
	}
	return nil
}

// ready says why the node should get no traffic. One that can store commands, but not readings, should.
func (n *Node) ready() error {
	if n.full.Load() {
		return errors.New("the disk is full, and not even a command can be stored")
	}
	return n.broker.Ready()
}

// sparingCore and sparingTelemetry refuse the writes of bulk data that would eat into the reserve.
type (
	sparingCore struct {
		store.Core
		reserve store.Reserve
	}
	sparingTelemetry struct {
		store.Telemetry
		reserve store.Reserve
	}
)

func (s sparingCore) StageImport(ctx context.Context, devices []device.Device, now time.Time, staged func(int)) (store.ImportID, error) {
	if err := s.reserve.Room(); err != nil {
		return 0, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	id, err := s.Core.StageImport(ctx, devices, now, func(done int) {
		if err := s.reserve.Room(); err != nil {
			stop(err)
		}
		staged(done)
	})
	if err != nil {
		return 0, cmp.Or(context.Cause(ctx), err)
	}
	return id, nil
}

func (s sparingCore) SaveAllowEntries(ctx context.Context, entries []device.AllowEntry) error {
	if err := s.reserve.Room(); err != nil {
		return err
	}
	return s.Core.SaveAllowEntries(ctx, entries)
}

func (s sparingCore) AddToSpool(ctx context.Context, batch store.SpooledBatch, limit int64) error {
	if err := s.reserve.Room(); err != nil {
		return err
	}
	return s.Core.AddToSpool(ctx, batch, limit)
}

func (s sparingTelemetry) AppendReadings(ctx context.Context, unit fleet.ScaleUnit, readings []reading.Reading) error {
	if err := s.reserve.RoomForReadings(unit); err != nil {
		return err
	}
	return s.Telemetry.AppendReadings(ctx, unit, readings)
}

func (s sparingTelemetry) SaveRollups(ctx context.Context, batch store.RollupBatch) error {
	if err := s.reserve.Room(); err != nil {
		return err
	}
	return s.Telemetry.SaveRollups(ctx, batch)
}
