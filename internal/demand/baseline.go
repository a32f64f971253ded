package demand

import (
	"context"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

const (
	likeDays       = 10
	minLikeDays    = 5
	maxLookBack    = 45 // days
	baselineSample = 2000

	// The earlier days are fitted to these hours before the event first acted, by at most this share.
	adjustmentLength = 3 * time.Hour
	maxAdjustment    = 0.2
)

// A baseline is one callable device's mean load in each of some spans, as earlier days suggest it.
type baseline struct {
	days       int
	adjustment float64
	strained   bool // today asked for more adjustment than is allowed
	kw         []float64
}

// baselineFor returns nil if too few like days have readings.
func (s *Service) baselineFor(ctx context.Context, e *fleet.Event, spans []span) (*baseline, error) {
	events, err := s.recentEvents(ctx, e)
	if err != nil {
		return nil, err
	}
	zone, err := time.LoadLocation(e.Zone)
	if err != nil {
		return nil, err
	}
	devices := sample(e.Callable.Bitmap(), baselineSample)
	spans = append(slices.Clone(spans), span{e.PlannedAt.Add(-adjustmentLength), e.PlannedAt})
	morning := len(spans) - 1

	b := &baseline{kw: make([]float64, len(spans))}
	for _, shift := range likeDayShifts(e, events, zone) {
		loads, known, err := s.meanLoads(ctx, devices, spans, shift)
		if err != nil {
			return nil, err
		}
		if !known {
			continue
		}
		for i, kw := range loads {
			b.kw[i] += kw
		}
		if b.days++; b.days == likeDays {
			break
		}
	}
	if b.days < minLikeDays {
		return nil, nil
	}

	today, known, err := s.meanLoads(ctx, devices, spans[morning:], 0)
	b.adjustment = 1
	if usual := b.kw[morning] / float64(b.days); known && usual > 0 {
		b.adjustment = max(1-maxAdjustment, min(1+maxAdjustment, today[0]/usual))
		b.strained = b.adjustment != today[0]/usual
	}
	for i := range b.kw {
		b.kw[i] *= b.adjustment / float64(b.days)
	}
	return b, err
}

// likeDayShifts returns how far back each like day lies, nearest first. Weekdays are
// alike, and so are weekends; a day on which an event called any of the same devices is not.
func likeDayShifts(e *fleet.Event, events []fleet.Event, zone *time.Location) (shifts []time.Duration) {
	weekend := func(t time.Time) bool { return t.Weekday() == time.Saturday || t.Weekday() == time.Sunday }
	date := func(t time.Time) string { return t.In(zone).Format(time.DateOnly) }
	eventDays := make(map[string]bool)
	for i := range events {
		if other := &events[i]; other.Called(fleet.CallToShed).Intersects(e.Callable.Bitmap()) {
			eventDays[date(other.StartsAt)], eventDays[date(other.ShedEnd())] = true, true
		}
	}
	start := e.StartsAt.In(zone)
	for back := 1; back <= maxLookBack; back++ {
		if then := start.AddDate(0, 0, -back); weekend(then) == weekend(start) && !eventDays[date(then)] {
			shifts = append(shifts, start.Sub(then))
		}
	}
	return shifts
}

// meanLoads returns the devices' mean load in each span, moved back by shift, if most of them reported in all.
func (s *Service) meanLoads(ctx context.Context, devices *roaring.Bitmap, spans []span, shift time.Duration) (kw []float64, known bool, err error) {
	moved := make([]span, len(spans))
	for i, each := range spans {
		moved[i] = span{each.from.Add(-shift), each.to.Add(-shift)}
	}
	whole := moved[0]
	for _, each := range moved {
		whole = span{earlier(whole.from, each.from), later(whole.to, each.to)}
	}
	means := make([]mean, len(spans))
	err = s.scan(ctx, devices, whole, func(t trace) {
		for i, each := range moved {
			if load, ok := t.load(each); ok {
				means[i].add(load)
			}
		}
	})
	known = true
	for _, m := range means {
		kw, known = append(kw, m.value()), known && m.count > float64(devices.GetCardinality())/2
	}
	return kw, known, err
}
