package rollup

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

// Current sums up a group at this moment, from each device's last stored value of
// each quantity. It works on any node, and scans fleet.ReadingHold of readings.
// It fails if a scale unit does, rather than report a load that is too low.
func (s *Service) Current(ctx context.Context, scope fleet.Scope, name string) (fleet.Rollup, error) {
	now := time.Now().UTC()
	current := fleet.Rollup{Scope: scope, Name: name, Start: now, End: now}
	for _, unit := range s.units() {
		// There is no upper bound, as a device whose clock is a little ahead has still reported.
		scan := store.ReadingScan{Unit: unit, From: now.Add(-fleet.ReadingHold)}
		err := s.config.Store.ScanReadings(ctx, scan, func(readings []fleet.Reading) error {
			if profile := s.profile(readings[0].Device); slices.Contains(groupsOf(profile), group{scope, name}) {
				last := lastSample(readings, profile.RatedKW)
				current.Merge(last.tally(0))
			}
			return nil
		})
		if err != nil {
			return fleet.Rollup{}, fmt.Errorf("read scale unit %d: %w", unit, err)
		}
	}
	return current, nil
}

func lastSample(readings []fleet.Reading, ratedKW float64) (last sample) {
	missing := quantityCount
	for i := len(readings) - 1; i >= 0 && missing > 0; i-- {
		for quantity, older := range sampleOf(readings[i].Fields, ratedKW) {
			if older.known && !last[quantity].known {
				last[quantity] = older
				missing--
			}
		}
	}
	return last
}
