package demand

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// quickSample bounds the devices whose readings a preview or an emergency waits for.
const quickSample = 5000

// A pool is the devices of an event's target that it does not count yet.
type pool struct {
	eligible []fleet.DeviceNumber // in the order of calling
	leftOut  map[fleet.Exclusion]*roaring.Bitmap
	sampled  int

	typical habit
	indoorC float64 // 0 if no device reports it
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
	available, err := s.available(ctx, h, roaring.AndNot(s.inTarget(e.Target), e.Roster()), now, p.leaveOut)
	if err != nil {
		return nil, err
	}

	read := sample(available, sampleSize)
	p.sampled = int(read.GetCardinality())
	silent := read.Clone()
	var habits habitMean
	var indoor mean
	err = s.scan(ctx, read, referenceHour(e), func(t trace) {
		habit, known := habitOf(e, t)
		if !known {
			return
		}
		silent.Remove(t.device.Number)
		if habit.idle() {
			p.leaveOut(t.device.Number, fleet.ExcludedIdle)
			return
		}
		habits.add(habit)
		if celsius := t.lastIndoorC(); celsius != 0 {
			indoor.add(celsius)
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
	p.typical, p.indoorC = habits.value(), indoor.value()

	// Of the devices that were not read, as many have nothing to give as of those that were.
	if unread := float64(len(p.eligible)) - habits.usual.count; unread > 0 {
		useful := (habits.usual.count + unread*habits.usual.count/float64(p.sampled)) / float64(len(p.eligible))
		p.typical.usualKW *= useful
		p.typical.peakKW *= useful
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
	ctx context.Context, h *history, devices *roaring.Bitmap, now time.Time, leaveOut func(fleet.DeviceNumber, fleet.Exclusion),
) (*roaring.Bitmap, error) {
	online, err := s.config.Commands.Online(ctx)
	if err != nil {
		return nil, err
	}
	available := roaring.New()
	for number := range roaring.Values(roaring.And(devices, s.config.Registry.Enrolled())) {
		switch reason := h.bar(number, later(now, h.event.StartsAt)); {
		case reason != "":
			leaveOut(number, reason)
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
	control = lowestLots(^seed, chosen, controlCount)
	held := roaring.BitmapOf(control...)
	return slices.DeleteFunc(slices.Clone(chosen), held.Contains), control
}

// sample returns size of the devices, or all of them if size is 0.
func sample(devices *roaring.Bitmap, size int) *roaring.Bitmap {
	if size == 0 || devices.GetCardinality() <= uint64(size) {
		return devices
	}
	return roaring.BitmapOf(lowestLots(1, devices.ToArray(), size)...)
}

func lowestLots(seed uint64, devices []fleet.DeviceNumber, count int) []fleet.DeviceNumber {
	const numberBits = 32
	keys := make([]uint64, len(devices))
	for i, device := range devices {
		keys[i] = lot(seed, device)<<numberBits | uint64(device)
	}
	slices.Sort(keys)
	drawn := make([]fleet.DeviceNumber, count)
	for i := range drawn {
		drawn[i] = fleet.DeviceNumber(keys[i])
	}
	return drawn
}

// lot is a random number that a seed and a device always give again.
func lot(seed uint64, device fleet.DeviceNumber) uint64 {
	var generator rand.PCG
	generator.Seed(seed, uint64(device))
	return generator.Uint64()
}
