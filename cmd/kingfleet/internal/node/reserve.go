package node

import (
	"cmp"
	"context"
	"errors"

	"github.com/kingfleet/kingfleet/internal/cluster"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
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

// sparingTelemetry refuses the writes of bulk data that would eat into the reserve.
type sparingTelemetry struct {
	store.Telemetry
	reserve store.Reserve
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
