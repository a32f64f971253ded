package demand

import (
	"context"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/event"
)

// A pool is the devices of an event's target that it does not count yet.
type pool struct {
	eligible []fleet.DeviceNumber // in the order of calling
	leftOut  exclusions
	sampled  int
	loadKW   mean // at the survey, of the devices that were available

	typical habit
	present habit   // as the event begins: the load has its trend, and is higher while a house recovers from another shed
	deepest float64 // the mean of each home's sustainableDepth
}

func surveySize(e *event.Event) int {
	if e.Priority == command.Emergency {
		return quickSample
	}
	return 0
}

// survey reads the readings of at most sampleSize devices, or of all if that is 0.
func (s *Service) survey(ctx context.Context, h *history, now time.Time, sampleSize int) (*pool, error) {
	e := h.event
	candidates, err := s.config.Registry.MatchSaved(e.Target)
	if err != nil {
		return nil, err
	}
	candidates.AndNot(roaring.Or(e.Participants(), s.config.Registry.Deactivated()))
	others, err := s.othersOn(ctx, e, candidates)
	if err != nil {
		return nil, err
	}
	available, leftOut, err := s.available(ctx, h, others, candidates, now)
	if err != nil {
		return nil, err
	}
	if len(e.Calls) == 0 {
		e.MaxUnratedKW = s.maxUnratedKW(ctx, available, span{now.Add(-maxCalmAge), now})
	}

	read := s.sampleOf(available, sampleSize)
	p := &pool{sampled: int(read.devices.GetCardinality())}
	silent, idle, upsets := read.devices.Clone(), roaring.New(), others.upsets(e, read.devices, now)
	var habits habitMean
	var present, depth mean
	var heading trend
	err = s.scanHabits(ctx, e, read.devices, upsets, func(t *trace, habit habit) {
		silent.Remove(t.device.Number)
		p.loadKW.add(t.loadAt(now), read.weight(t.device))
		if habit.idle() {
			idle.Add(t.device.Number)
			return
		}
		weight := read.weight(t.device)
		habits.add(habit, weight)
		u, isUpset := upsets[t.device.Number]
		if present.add(u.likelyKW(habit), weight); !isUpset {
			heading.add(habit)
		}
		if t.lastIndoorC != 0 {
			depth.add(sustainableDepth(e, t.lastIndoorC), weight)
		}
	})
	if err != nil && ctx.Err() == nil {
		// One scale unit's failure must not keep an event from the others' devices.
		s.config.Log.Warn("cannot read some readings; their devices count as having none", "event", e.Name, "error", err)
	}
	leftOut[event.ExcludedSilent], leftOut[event.ExcludedIdle] = silent, idle
	p.eligible, p.leftOut = h.inTurn(roaring.AndNot(available, roaring.Or(silent, idle))), leftOut

	// Of the devices that were not read, as many have nothing to give as of those that were.
	useful := habits.usual.count / float64(max(1, len(p.eligible)))
	p.typical = habit{usualKW: useful * habits.usual.value(), peakKW: useful * habits.peak.value()}
	p.present, p.deepest = habits.value(), depth.value()
	p.present.peakKW = p.typical.peakKW
	p.present.usualKW = min(p.typical.peakKW, useful*present.value()*heading.factor())
	if depth.count == 0 {
		p.deepest = sustainableDepth(e, assumedIndoorC)
	}
	return p, ctx.Err()
}

// loadNow returns what the whole of a pool draws, with the devices that its survey did not read.
func (s *Service) loadNow(ctx context.Context, e *event.Event, p *pool, now time.Time) float64 {
	unavailable := roaring.New()
	for reason, devices := range p.leftOut {
		if reason != event.ExcludedSilent && reason != event.ExcludedIdle {
			unavailable.Or(devices)
		}
	}
	var others mean
	read := s.sampleOf(unavailable, quickSample)
	// As in the survey, the devices of a scale unit that fails count as having no readings.
	_ = s.scan(ctx, read.devices, span{now, now}, e.MaxUnratedKW, func(t *trace) { others.add(t.loadAt(now), read.weight(t.device)) })
	return p.loadKW.total() + others.total()
}

// available returns those of some devices that may be called now, and why the others may not.
func (s *Service) available(ctx context.Context, h *history, others curtailments, devices *roaring.Bitmap, now time.Time) (*roaring.Bitmap, exclusions, error) {
	e := h.event
	online, err := s.config.Store.Online(ctx)
	if err != nil {
		return nil, nil, err
	}
	devices = roaring.And(devices, s.config.Registry.Enrolled())
	bars, err := s.barsOn(ctx, h, devices, span{fleet.Later(now, e.StartsAt), e.EndsAt})
	if err != nil {
		return nil, nil, err
	}
	bars.add(event.ExcludedOtherShed, others.rivals(e, span{fleet.Later(now, firstAction(e)), e.EndsAt}))
	bars.add(event.ExcludedOffline, roaring.AndNot(devices, online))
	available, leftOut := bars.sift(devices)
	return available, leftOut, nil
}

// enlist takes the devices whose turn is next, and draws the control group from
// among them by a second lot. The others keep their order.
func (p *pool) enlist(seed uint64, callableCount, controlCount int) (callable, control []fleet.DeviceNumber) {
	chosen := p.eligible[:callableCount+controlCount]
	drawn := lowestLots(^seed, chosen, controlCount, 1)
	return slices.DeleteFunc(slices.Clone(chosen), drawn.Contains), drawn.ToArray()
}
