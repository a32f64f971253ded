package rollup

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
)

// computeParts returns what a unit adds to each window of a span.
func (s *Service) computeParts(ctx context.Context, unit fleet.ScaleUnit, windows span) ([]store.RollupPart, error) {
	totals := make([]placeTallies, windows.count())
	own := averager{windows: windows, averages: make([]average, windows.count())}
	addToTotals := func() {
		for i, tally := range own.tallies {
			totals[i].of(&own.profile).Merge(tally)
		}
	}
	scan := store.ReadingScan{Unit: unit, From: windows.from.Add(-reading.ValidFor), To: windows.to}
	err := s.config.Store.ScanReadings(ctx, scan, func(readings []reading.Reading) error {
		if device := readings[0].Device; device != own.device || !own.standing[presence].Known {
			addToTotals()
			clear(own.averages)
			own = averager{windows: windows, averages: own.averages, device: device, profile: s.profile(device)}
		}
		for i := range readings {
			own.add(&readings[i])
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	addToTotals()
	parts := make([]store.RollupPart, len(totals))
	for i, total := range totals {
		parts[i] = store.RollupPart{Unit: unit, Start: windows.start(i), Rollups: total.byGroup().rollups(windows.start(i), windows.start(i+1))}
	}
	return parts, nil
}

func (s *Service) profile(number fleet.DeviceNumber) device.Profile {
	if device := s.config.Device(number); device != nil {
		return device.Profile
	}
	return device.Profile{}
}

// An average is one device's, over the part of one window for which each quantity is known.
type average struct {
	mean     sample
	covered  [quantityCount]time.Duration
	readings int64

	heardAt    time.Time // last, before the window's end
	staleKWSec float64   // the energy that rests on stale values
}

// add updates the mean in a way that leaves a constant value exact.
func (a *average) add(quantity int, value float64, lasting time.Duration) {
	a.covered[quantity] += lasting
	mean := a.mean[quantity].Value
	a.mean[quantity] = known(mean + (value-mean)*(float64(lasting)/float64(a.covered[quantity])))
}

// An averager takes one device's readings, oldest first, and keeps none of them. A value stands
// until the next reading that has that quantity, or for reading.ValidFor if that is sooner.
type averager struct {
	windows  span
	device   fleet.DeviceNumber
	profile  device.Profile
	averages []average // by window
	standing sample
	since    [quantityCount]time.Time
}

func (a *averager) add(r *reading.Reading) {
	if !r.Time.Before(a.windows.from) {
		a.averages[a.windows.index(r.Time)].readings++
	}
	for quantity, next := range sampleOf(r.Fields.Sample(a.profile.RatedKW)) {
		if next.Known {
			a.credit(quantity, r.Time)
			a.standing[quantity], a.since[quantity] = next, r.Time
		}
	}
}

// credit adds a standing value to each window in which it stood.
func (a *averager) credit(quantity int, until time.Time) {
	standing, since := a.standing[quantity], a.since[quantity]
	until = fleet.Earlier(until, since.Add(reading.ValidFor))
	for from := fleet.Later(since, a.windows.from); standing.Known && from.Before(until); {
		i := a.windows.index(from)
		window, to := &a.averages[i], fleet.Earlier(until, a.windows.start(i+1))
		window.add(quantity, standing.Value, to.Sub(from))
		switch quantity {
		case presence:
			window.heardAt = since
		case powerKW:
			window.staleKWSec += standing.Value * max(0, to.Sub(fleet.Later(from, since.Add(reading.StaleAfter))).Seconds())
		}
		from = to
	}
}

// tallies follows the last reading, and yields the device's figures in each window that has any.
func (a *averager) tallies(yield func(window int, _ reading.Tally) bool) {
	for quantity := range a.standing {
		a.credit(quantity, a.windows.to)
	}
	for i := range a.averages {
		window := &a.averages[i]
		if !window.mean[presence].Known {
			continue
		}
		tally := window.mean.tally(window.readings)
		if a.windows.start(i+1).Sub(window.heardAt) > reading.StaleAfter {
			tally.StaleDevices = 1
		}
		if window.staleKWSec > 0 {
			tally.StaleKW = min(tally.PowerKW.Sum, window.staleKWSec/window.covered[powerKW].Seconds())
		}
		if !yield(i, tally) {
			return
		}
	}
}
