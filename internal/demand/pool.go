package demand

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// A pool is the devices of an event's target that it does not count yet.
type pool struct {
	eligible []fleet.DeviceNumber // in the order of calling
	leftOut  map[fleet.Exclusion]*roaring.Bitmap
	sampled  int

	typical habit
	present habit   // as the event begins: the load has its trend, and is higher while a house recovers from another shed
	deepest float64 // the mean of each home's sustainableDepth
}

func (p *pool) leaveOut(device fleet.DeviceNumber, reason fleet.Exclusion) {
	if p.leftOut[reason] == nil {
		p.leftOut[reason] = roaring.New()
	}
	p.leftOut[reason].Add(device)
}

func surveySize(e *fleet.Event) int {
	if e.Priority == fleet.Emergency {
		return quickSample
	}
	return 0
}

// survey reads the readings of at most sampleSize devices, or of all if that is 0.
func (s *Service) survey(ctx context.Context, h *history, now time.Time, sampleSize int) (*pool, error) {
	e := h.event
	p := &pool{leftOut: make(map[fleet.Exclusion]*roaring.Bitmap)}
	candidates := roaring.AndNot(s.inTarget(e.Target), e.Roster())
	others, err := s.othersOn(ctx, e, candidates)
	if err != nil {
		return nil, err
	}
	available, err := s.available(ctx, h, others, candidates, now, p.leaveOut)
	if err != nil {
		return nil, err
	}
	if len(e.Calls) == 0 {
		e.MaxUnratedKW = s.maxUnratedKW(ctx, available, span{now.Add(-maxCalmAge), now})
	}

	read := s.sampleOf(available, sampleSize)
	p.sampled = int(read.devices.GetCardinality())
	silent, upsets := read.devices.Clone(), others.upsets(e, read.devices, now)
	var habits habitMean
	var present, depth mean
	var heading trend
	err = s.scanHabits(ctx, e, read.devices, upsets, func(t *trace, habit habit) {
		silent.Remove(t.device.Number)
		if habit.idle() {
			p.leaveOut(t.device.Number, fleet.ExcludedIdle)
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
	for device := range roaring.Values(silent) {
		p.leaveOut(device, fleet.ExcludedSilent)
	}
	for _, devices := range p.leftOut {
		available.AndNot(devices)
	}
	p.eligible = h.inTurn(available)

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

// inTarget passes over the listed devices that have been deleted since the event was created.
func (s *Service) inTarget(target fleet.Target) *roaring.Bitmap {
	target.Devices = slices.DeleteFunc(slices.Clone(target.Devices), func(id string) bool { return s.config.Registry.Find(id) == nil })
	if devices, err := s.config.Registry.Select(target); err == nil {
		return devices
	}
	return roaring.New()
}

// available returns those of some devices that may be called now, and passes each of the others to leaveOut.
func (s *Service) available(
	ctx context.Context, h *history, others holds, devices *roaring.Bitmap, now time.Time,
	leaveOut func(fleet.DeviceNumber, fleet.Exclusion),
) (*roaring.Bitmap, error) {
	online, err := s.config.Commands.Online(ctx)
	if err != nil {
		return nil, err
	}
	available, rivals := roaring.New(), others.rivals(h.event, span{later(now, firstAction(h.event)), h.event.EndsAt})
	for number := range roaring.Values(roaring.And(devices, s.config.Registry.Enrolled())) {
		switch reason := h.bar(number, later(now, h.event.StartsAt)); {
		case reason != "":
			leaveOut(number, reason)
		case rivals.Contains(number):
			leaveOut(number, fleet.ExcludedOtherShed)
		case !online.Contains(number):
			leaveOut(number, fleet.ExcludedOffline)
		default:
			available.Add(number)
		}
	}
	return available, nil
}

// inTurn puts the least recently called homes first, and equally rested ones by lot.
func (h *history) inTurn(devices *roaring.Bitmap) []fleet.DeviceNumber {
	type turn struct {
		lastCalled int64
		lot        uint64
		device     fleet.DeviceNumber
	}
	turns := make([]turn, 0, devices.GetCardinality())
	for number := range roaring.Values(devices) {
		t := turn{lot: lot(h.event.Seed, number), device: number}
		if u := h.find(h.deviceAt(number)); u != nil {
			t.lastCalled = u.lastCalled
		}
		turns = append(turns, t)
	}
	slices.SortFunc(turns, func(a, b turn) int { return cmp.Or(cmp.Compare(a.lastCalled, b.lastCalled), cmp.Compare(a.lot, b.lot)) })
	order := make([]fleet.DeviceNumber, len(turns))
	for i, t := range turns {
		order[i] = t.device
	}
	return order
}

// enlist takes the devices whose turn is next, and draws the control group from
// among them by a second lot. The others keep their order.
func (p *pool) enlist(seed uint64, callableCount, controlCount int) (callable, control []fleet.DeviceNumber) {
	chosen := p.eligible[:callableCount+controlCount]
	held := lowestLots(^seed, chosen, controlCount, 1)
	return slices.DeleteFunc(slices.Clone(chosen), held.Contains), held.ToArray()
}
