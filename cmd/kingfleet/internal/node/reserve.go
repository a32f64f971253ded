package node

import (
	"context"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
)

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
