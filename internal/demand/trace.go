package demand

import (
	"context"
	"errors"
	"math"
	"sort"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

// These keep one broken sensor from swamping a sum.
const (
	maxPlausibleKW = 1e6
	maxPlausibleC  = 70
)

// A span is the time from its start up to its end.
type span struct{ from, to time.Time }

func (s span) length() time.Duration { return s.to.Sub(s.from) }

// A trace is one device's readings, oldest first. They come on a change of
// state as well as on a timer, so each is weighted by the time for which it stood.
type trace struct {
	device   *fleet.Device
	readings []fleet.Reading
}

// A draw is what a device drew over the part of a span that its readings cover.
type draw struct {
	meanKW, peakKW float64
	covered        time.Duration
}

// draw lets a value stand until the next, or for fleet.ReadingHold if that is sooner.
func (t trace) draw(over span) (d draw) {
	until := over.to
	for i := t.countBefore(over.to) - 1; i >= 0 && until.After(over.from); i-- {
		kw, known := t.powerAt(i)
		if !known {
			continue
		}
		at := t.readings[i].Time
		if stood := earlier(until, at.Add(fleet.ReadingHold)).Sub(later(at, over.from)); stood > 0 {
			d.covered += stood
			d.meanKW += (kw - d.meanKW) * float64(stood) / float64(d.covered)
			d.peakKW = max(d.peakKW, kw)
		}
		until = at
	}
	return d
}

// load returns the mean power over a span, if readings cover most of it.
func (t trace) load(over span) (kw float64, known bool) {
	d := t.draw(over)
	return d.meanKW, d.covered > over.length()/2
}

// powerAt takes a device that has no meter to draw its rated power while it cools.
func (t trace) powerAt(i int) (kw float64, known bool) {
	fields := t.readings[i].Fields
	if kw, ok := fields.Number("power_kw"); ok {
		return kw, math.Abs(kw) <= maxPlausibleKW
	}
	state, ok := fields.Text("state")
	if strings.EqualFold(state, "cooling") {
		kw = t.device.RatedKW
	}
	return kw, ok && t.device.RatedKW > 0
}

func (t trace) indoorAt(i int) (celsius float64, known bool) {
	celsius, known = t.readings[i].Fields.Number("temperature")
	return celsius, known && math.Abs(celsius) <= maxPlausibleC
}

// lastIndoorC returns 0 if the device reports no temperature.
func (t trace) lastIndoorC() float64 {
	for i := len(t.readings) - 1; i >= 0; i-- {
		if celsius, known := t.indoorAt(i); known {
			return celsius
		}
	}
	return 0
}

// warming returns the highest temperature since a time, and when a limit was first reached, if it was.
func (t trace) warming(since time.Time, limitC float64) (highestC float64, reachedAt time.Time) {
	for i := t.countBefore(since); i < len(t.readings); i++ {
		if celsius, known := t.indoorAt(i); known {
			highestC = max(highestC, celsius)
			if celsius >= limitC && reachedAt.IsZero() {
				reachedAt = t.readings[i].Time
			}
		}
	}
	return highestC, reachedAt
}

func (t trace) countBefore(at time.Time) int {
	return sort.Search(len(t.readings), func(i int) bool { return !t.readings[i].Time.Before(at) })
}

// scan visits each of the devices that has readings bearing on a span. It goes on past a scale unit that fails.
func (s *Service) scan(ctx context.Context, devices *roaring.Bitmap, over span, visit func(trace)) (err error) {
	units := make([]*roaring.Bitmap, s.config.Registry.ScaleUnits())
	for number := range roaring.Values(devices) {
		if device := s.config.Registry.At(number); device != nil && int(device.ScaleUnit) < len(units) {
			if units[device.ScaleUnit] == nil {
				units[device.ScaleUnit] = roaring.New()
			}
			units[device.ScaleUnit].Add(number)
		}
	}
	for unit, members := range units {
		if members == nil {
			continue
		}
		scan := store.ReadingScan{Unit: fleet.ScaleUnit(unit), Devices: members, From: over.from.Add(-fleet.ReadingHold), To: over.to}
		err = errors.Join(err, s.config.Readings.ScanReadings(ctx, scan, func(readings []fleet.Reading) error {
			visit(trace{s.config.Registry.At(readings[0].Device), readings})
			return nil
		}))
	}
	return err
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
