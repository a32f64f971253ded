package rollup

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

// computeParts returns what a unit adds to each window of a span.
func (s *Service) computeParts(ctx context.Context, unit fleet.ScaleUnit, windows span) ([]store.RollupPart, error) {
	totals := make([]placeTallies, windows.count())
	averages := make([]average, windows.count())
	scan := store.ReadingScan{Unit: unit, From: windows.from.Add(-fleet.ReadingHold), To: windows.to}
	err := s.config.Store.ScanReadings(ctx, scan, func(readings []fleet.Reading) error {
		profile := s.profile(readings[0].Device)
		averageOver(windows, readings, profile.RatedKW, averages)
		for i := range averages {
			if a := &averages[i]; a.mean[presence].Known {
				totals[i].of(&profile).Merge(a.mean.tally(a.readings))
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	parts := make([]store.RollupPart, len(totals))
	for i, total := range totals {
		parts[i] = store.RollupPart{Unit: unit, Start: windows.start(i), Rollups: total.byGroup().rollups(windows.start(i), windows.start(i+1))}
	}
	return parts, nil
}

func (s *Service) profile(number fleet.DeviceNumber) fleet.Profile {
	if device := s.config.Device(number); device != nil {
		return device.Profile
	}
	return fleet.Profile{}
}

// An average is one device's, over the part of one window for which each quantity is known.
type average struct {
	mean     sample
	covered  [quantityCount]time.Duration
	readings int64
}

// add updates the mean in a way that leaves a constant value exact.
func (a *average) add(quantity int, value float64, lasting time.Duration) {
	a.covered[quantity] += lasting
	mean := a.mean[quantity].Value
	a.mean[quantity] = known(mean + (value-mean)*(float64(lasting)/float64(a.covered[quantity])))
}

// averageOver fills in one device's average for each window. A value stands until
// the next reading that has that quantity, or for fleet.ReadingHold if that is sooner.
func averageOver(windows span, readings []fleet.Reading, ratedKW float64, averages []average) {
	clear(averages)
	var standing sample
	var since [quantityCount]time.Time
	credit := func(quantity int, until time.Time) {
		until = earlier(until, since[quantity].Add(fleet.ReadingHold))
		for from := later(since[quantity], windows.from); standing[quantity].Known && from.Before(until); {
			i := windows.index(from)
			to := earlier(until, windows.start(i+1))
			averages[i].add(quantity, standing[quantity].Value, to.Sub(from))
			from = to
		}
	}

	for i := range readings {
		r := &readings[i]
		if !r.Time.Before(windows.from) {
			averages[windows.index(r.Time)].readings++
		}
		for quantity, next := range sampleOf(r.Fields.Sample(ratedKW)) {
			if next.Known {
				credit(quantity, r.Time)
				standing[quantity], since[quantity] = next, r.Time
			}
		}
	}
	for quantity := range standing {
		credit(quantity, windows.to)
	}
}
