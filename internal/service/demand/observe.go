package demand

import (
	"context"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/event"
)

// observe reads what an event's devices are doing.
func (s *Service) observe(ctx context.Context, e *event.Event, a answers, others curtailments, now time.Time) (*view, error) {
	participants := e.Participants()
	upsets := others.upsets(e, participants, now)
	habits, err := s.habitsOf(ctx, e, participants, upsets)
	if err != nil {
		return nil, err
	}
	stints, precooled := stintsOf(e), e.Called(event.CallToPrecool)
	v := &view{now: now, spare: e.Callable.Count() - len(stints)}

	var usual habitMean
	var heading trend
	var calledUpset int
	place := make(map[fleet.DeviceNumber]int, len(stints))
	for device := range roaring.Values(participants) {
		_, isUpset := upsets[device]
		if habit, known := habits[device]; known {
			if usual.add(habit, 1); !isUpset {
				heading.add(habit)
			}
		}
		if stint, called := stints[device]; called {
			if isUpset {
				calledUpset++
			}
			place[device] = len(v.units)
			v.units = append(v.units, unit{
				device: device, stint: stint,
				curtailed: a.standing.Contains(device) && stint.to.After(now),
				precooled: precooled.Contains(device),
			})
		}
	}

	var calmPeers, upsetPeers peers
	lately := span{now.Add(-driftSpan), now}
	err = s.scan(ctx, participants, lately, e.MaxUnratedKW, func(t *trace) {
		device := t.device.Number
		if i, called := place[device]; called {
			u := &v.units[i]
			u.loadKW, u.measured = t.load(u.recent(now))
			u.indoorC = t.lastIndoorC
			return
		}
		group, over := &calmPeers, lately
		if u, found := upsets[device]; found {
			group, over = &upsetPeers, span{fleet.Later(u.changedAt, now.Add(-steeringSpan)), now}
		}
		habit, hasHabit := habits[device]
		if kw, known := t.load(over); known && hasHabit && !precooled.Contains(device) {
			group.add(t.device.ID, habit.usualKW, kw)
		}
	})

	calmDrift := driftOf(&calmPeers, usual.value(), driftHalfWeight, len(stints)-calledUpset)
	upsetDrift := driftOf(&upsetPeers, usual.value(), upsetHalfWeight, calledUpset)
	var present habitMean
	rise := heading.factor()
	for device := range roaring.Values(participants) {
		habit, known := habits[device]
		if u, found := upsets[device]; found {
			habit.usualKW = upsetDrift.apply(habit.usualKW, u.likelyKW(habit))
		} else {
			habit.usualKW = calmDrift.apply(habit.usualKW, rise*habit.usualKW)
		}
		if i, called := place[device]; called {
			v.units[i].expectedKW = habit.usualKW
		}
		if known {
			present.add(habit, 1)
		}
	}
	v.typical = present.value()
	return v, err
}

// habitsOf reads the habits of those devices of an event that it has not read yet.
func (s *Service) habitsOf(
	ctx context.Context, e *event.Event, participants *roaring.Bitmap, upsets map[fleet.DeviceNumber]upset,
) (map[fleet.DeviceNumber]habit, error) {
	if s.habits[e.ID] == nil {
		s.habits[e.ID] = make(map[fleet.DeviceNumber]habit)
	}
	habits, unread := s.habits[e.ID], roaring.New()
	for device := range roaring.Values(participants) {
		if _, read := habits[device]; !read {
			unread.Add(device)
		}
	}
	return habits, s.scanHabits(ctx, e, unread, upsets, func(t *trace, h habit) { habits[t.device.Number] = h })
}
