package demand

import (
	"context"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// observe reads what an event's devices are doing.
func (s *Service) observe(ctx context.Context, e *fleet.Event, a answers, now time.Time) (*view, error) {
	roster := e.Roster()
	habits, err := s.habitsOf(ctx, e, roster)
	if err != nil {
		return nil, err
	}
	stints, precooled := stintsOf(e), e.Called(fleet.CallToPrecool)
	v := &view{now: now, spare: e.Callable.Count() - len(stints)}

	var typical habitMean
	place := make(map[fleet.DeviceNumber]int, len(stints))
	for device := range roaring.Values(roster) {
		habit, known := habits[device]
		if known {
			typical.add(habit)
		}
		if stint, called := stints[device]; called {
			place[device] = len(v.units)
			v.units = append(v.units, unit{
				device: device, habit: habit, stint: stint,
				holding:   a.standing.Contains(device) && stint.to.After(now),
				precooled: precooled.Contains(device),
			})
		}
	}

	var usual, present mean
	lately := span{now.Add(-driftSpan), now}
	err = s.scan(ctx, roster, lately, func(t trace) {
		device := t.device.Number
		if i, called := place[device]; called {
			u := &v.units[i]
			u.loadKW, u.measured = t.load(u.recent(now))
			u.indoorC = t.lastIndoorC()
		} else if kw, known := t.load(lately); known && !precooled.Contains(device) {
			usual.add(habits[device].usualKW)
			present.add(kw)
		}
	})
	v.typical, v.drift = typical.value(), driftOf(usual, present)
	return v, err
}

// habitsOf reads the reference hour of those devices of a roster that it has not read yet.
func (s *Service) habitsOf(ctx context.Context, e *fleet.Event, roster *roaring.Bitmap) (map[fleet.DeviceNumber]habit, error) {
	if s.habits[e.ID] == nil {
		s.habits[e.ID] = make(map[fleet.DeviceNumber]habit)
	}
	habits, unread := s.habits[e.ID], roaring.New()
	for device := range roaring.Values(roster) {
		if _, read := habits[device]; !read {
			unread.Add(device)
		}
	}
	return habits, s.scan(ctx, unread, referenceHour(e), func(t trace) { habits[t.device.Number], _ = habitOf(e, t) })
}
