package state

import (
	"context"
	"errors"
	"time"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/store"
)

// build takes in what was stored before any state was kept. It reads one unit at a time, and so leaves the other cores to devices.
func (s *Service) build(ctx context.Context) {
	failures := background.LogFailures(s.log, "cannot build devices' state from earlier readings; still trying")
	for range background.Rounds(ctx, pollInterval) {
		err := s.readTraces(ctx)
		for unit := range fleet.ScaleUnit(s.registry.ScaleUnits()) {
			err = errors.Join(err, s.follower(unit).backfill(ctx))
		}
		failures.Note(ctx, err)
	}
}

// readTraces finds the devices that connected, whether or not they have any reading.
func (s *Service) readTraces(ctx context.Context) error {
	if s.traced.Load() {
		return nil
	}
	err := s.store.WalkTraces(ctx, func(trace store.DeviceTrace) error {
		for _, event := range trace.Events {
			if event.Kind != device.TraceRefused { // which anyone who knows its id can bring about
				s.registry.Reported.See(trace.Device, event.At, time.Now())
			}
		}
		return nil
	})
	s.traced.Store(err == nil)
	return err
}
