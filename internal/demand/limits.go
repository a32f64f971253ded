package demand

import (
	"context"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

const (
	day    = 24 * time.Hour
	season = 120 * day
)

// Limits protect each home from ordinary events. A day and a season are counted back from the event.
type Limits struct {
	PerDay           time.Duration // of shed and restore
	EventsPerSeason  int
	OptOutsPerSeason int // after so many, a home is no longer asked
}

// checkLength refuses an ordinary event that no home could serve from its start.
func (l Limits) checkLength(e *fleet.Event) error {
	if held := e.EndsAt.Sub(e.StartsAt) + time.Duration(e.Restore); held > l.PerDay && e.Priority != fleet.Emergency {
		return fleet.Invalidf("the shed and its restore would take %v, and a home may be held for %v a day; shorten either, or raise the server's --event-time-per-day", held, l.PerDay)
	}
	return nil
}

// A usage is what other events have asked of one home.
type usage struct {
	lastCalled, lastOptOut int64 // Unix time
	events, optOuts        int
	today                  time.Duration

	// The latest event counted, and its part of today: a home may have several devices in one.
	event    *fleet.Event
	declined bool
	held     time.Duration
}

// A history is the season's other events, as they bear on one event.
type history struct {
	event    *fleet.Event
	limits   Limits
	deviceAt func(fleet.DeviceNumber) *fleet.Device
	taken    *roaring.Bitmap // devices that another event counts

	// A device with no housing unit is a home by itself.
	homes map[string]*usage
	loose map[fleet.DeviceNumber]*usage
}

func (s *Service) historyFor(ctx context.Context, e *fleet.Event) (*history, error) {
	events, err := s.recentEvents(ctx, e)
	return newHistory(e, events, s.config.Limits, s.config.Registry.At), err
}

func (s *Service) recentEvents(ctx context.Context, e *fleet.Event) ([]fleet.Event, error) {
	return s.config.Events.ListEvents(ctx, store.EventQuery{CreatedAfter: e.StartsAt.Add(-season - fleet.MaxLifetime)})
}

func newHistory(e *fleet.Event, events []fleet.Event, limits Limits, deviceAt func(fleet.DeviceNumber) *fleet.Device) *history {
	h := &history{
		event: e, limits: limits, deviceAt: deviceAt, taken: roaring.New(),
		homes: make(map[string]*usage), loose: make(map[fleet.DeviceNumber]*usage),
	}
	usages := make(map[fleet.DeviceNumber]*usage) // spares looking up a home for each event
	for i := range events {
		other := &events[i]
		if other.ID == e.ID || other.EndsAt.Before(e.StartsAt.Add(-season)) {
			continue
		}
		if h.overlaps(other) {
			h.taken.Or(other.Roster())
		}
		if !other.ShedEnd().After(other.StartsAt) {
			continue // canceled before it began
		}
		var stints map[fleet.DeviceNumber]stint
		if other.ClosesAt().After(h.today()) {
			stints = stintsOf(other)
		}
		for number := range roaring.Values(other.Called(fleet.CallToShed)) {
			if usages[number] == nil {
				usages[number] = h.usageOf(deviceAt(number))
			}
			usages[number].add(other, other.Declined.Bitmap().Contains(number), h.heldToday(other, stints[number]))
		}
	}
	return h
}

// overlaps lets an emergency have the devices of an event that is only restoring.
func (h *history) overlaps(other *fleet.Event) bool {
	if h.event.Priority == fleet.Emergency {
		return other.ShedEnd().After(later(h.event.StartsAt, other.StartsAt))
	}
	return other.ClosesAt().After(later(h.event.PlannedAt, planningTime(h.event)))
}

// today is the start of the 24 hours that end with the event's restore.
func (h *history) today() time.Time { return h.event.EndsAt.Add(time.Duration(h.event.Restore) - day) }

func (h *history) heldToday(other *fleet.Event, s stint) time.Duration {
	if !s.released {
		s.to = s.to.Add(time.Duration(other.Restore))
	}
	return max(0, s.to.Sub(later(s.from, h.today())))
}

func (h *history) usageOf(device *fleet.Device) *usage {
	u := h.find(device)
	if u != nil {
		return u
	}
	u = new(usage)
	switch {
	case device == nil:
	case device.HousingUnit != "":
		h.homes[device.HousingUnit] = u
	default:
		h.loose[device.Number] = u
	}
	return u
}

// find returns nil for a home that no other event has called.
func (h *history) find(device *fleet.Device) *usage {
	switch {
	case device == nil:
		return nil
	case device.HousingUnit != "":
		return h.homes[device.HousingUnit]
	}
	return h.loose[device.Number]
}

func (u *usage) add(e *fleet.Event, declined bool, held time.Duration) {
	if u.event != e {
		u.event, u.declined, u.held = e, false, 0
		u.events++
		u.lastCalled = max(u.lastCalled, e.StartsAt.Unix())
	}
	switch {
	case declined && !u.declined:
		u.declined = true
		u.optOuts++
		u.lastOptOut = max(u.lastOptOut, e.StartsAt.Unix())
	case !declined && held > u.held:
		u.today, u.held = u.today+held-u.held, held
	}
}

// bar returns why a device may not shed from a time to the event's end, or "".
func (h *history) bar(device fleet.DeviceNumber, from time.Time) fleet.Exclusion {
	switch {
	case h.deviceAt(device).Exempt:
		return fleet.ExcludedExempt
	case h.taken.Contains(device):
		return fleet.ExcludedOtherEvent
	case h.event.Priority == fleet.Emergency:
		return ""
	}
	return h.limitOn(device, from)
}

// limitOn returns the limit that such a shed would pass, or "".
func (h *history) limitOn(device fleet.DeviceNumber, from time.Time) fleet.Exclusion {
	var u usage
	if found := h.find(h.deviceAt(device)); found != nil {
		u = *found
	}
	switch e := h.event; {
	case u.optOuts >= h.limits.OptOutsPerSeason, u.lastOptOut > e.StartsAt.Add(-day).Unix():
		return fleet.ExcludedOptOut
	case u.events >= h.limits.EventsPerSeason:
		return fleet.ExcludedSeason
	case u.today+e.EndsAt.Sub(from)+time.Duration(e.Restore) > h.limits.PerDay:
		return fleet.ExcludedDay
	}
	return ""
}
