package demand

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/event"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/commandtx"
)

const (
	// A house makes up for a shed in about twice its length, and in this long at most.
	maxRecovery = 2 * time.Hour

	// maxAftermath is the longest that a shed shows in the load after its end.
	maxAftermath = command.MaxReturn + maxRecovery

	shedsAtOnce = 64

	// These bound the sheds that are read: in all, and while an emergency waits. Each counts as shedBytes, and its devices.
	maxHoldBytes, quickHoldBytes = 256 << 20, 8 << 20
	shedBytes                    = 2 << 10
)

// A hold is a time for which a shed, or an event's pre-cooling, changed the load of some devices.
type hold struct {
	span
	resumedAt time.Time // when the last of them is free
	devices   *roaring.Bitmap
	priority  command.Priority
	eventID   string
}

// unsettled runs until the houses have caught up.
func (h *hold) unsettled() span {
	return span{h.from, h.resumedAt.Add(min(maxRecovery, 2*h.resumedAt.Sub(h.from)))}
}

// holds are those on some devices, whoever sent them, with the latest start first.
type holds struct {
	list []hold

	// unknownBefore is set if there were too many to read.
	unknownBefore time.Time
}

// devices returns those of the holds that match.
func (hs holds) devices(match func(*hold) bool) *roaring.Bitmap {
	devices := roaring.New()
	for i := range hs.list {
		if match(&hs.list[i]) {
			devices.Or(hs.list[i].devices)
		}
	}
	return devices
}

// unsettled returns the devices whose load was not their own in some of a span.
func (hs holds) unsettled(over span) *roaring.Bitmap {
	return hs.devices(func(h *hold) bool { return h.unsettled().overlaps(over) })
}

// rivals returns the devices that others hold in a span, and that an event must leave to
// them. An emergency yields only to another, and not while that one's devices resume.
func (hs holds) rivals(e *event.Event, over span) *roaring.Bitmap {
	return hs.devices(func(h *hold) bool {
		if e.Priority == command.Emergency {
			return h.priority == command.Emergency && h.overlaps(over)
		}
		return span{h.from, h.resumedAt}.overlaps(over)
	})
}

func (hs holds) except(e *event.Event) holds {
	hs.list = slices.DeleteFunc(slices.Clone(hs.list), func(h hold) bool { return h.eventID != "" && h.eventID == e.ID })
	return hs
}

// startBefore returns the last start before a time, to the minute, or the zero time.
func (hs holds) startBefore(at time.Time) time.Time {
	if i := slices.IndexFunc(hs.list, func(h hold) bool { return h.from.Before(at) }); i >= 0 {
		return hs.list[i].from.Truncate(time.Minute)
	}
	return time.Time{}
}

// holdsOn reads the holds that have borne on the load of some devices since a time, or will.
func (s *Service) holdsOn(ctx context.Context, devices *roaring.Bitmap, since time.Time, budget int) (hs holds, err error) {
	since = since.Add(-maxAftermath)
	events, err := s.config.Store.ListEvents(ctx, store.EventQuery{CreatedAfter: since.Add(-command.MaxLifetime)})
	if err != nil {
		return hs, err
	}
	keep := func(list []hold) {
		for _, h := range list {
			if h.devices = roaring.And(h.devices, devices); h.resumedAt.After(since) && h.resumedAt.After(h.from) && !h.devices.IsEmpty() {
				hs.list, budget = append(hs.list, h), budget-int(h.devices.GetSizeInBytes())
			}
		}
	}
	for i := range events {
		keep(precoolingOf(&events[i]))
	}
	online, err := s.config.Store.Online(ctx)
	query := store.TraitQuery{Trait: command.Curtails, Since: since, Near: commandtx.Near(devices), Limit: shedsAtOnce}
	for more := true; more && err == nil; err = cmp.Or(err, ctx.Err()) {
		var page []*command.Record
		page, err = s.config.Store.CommandsByTrait(ctx, query)
		for _, shed := range page {
			keep(holdsOf(shed, online, s.config.Now()))
			query.Below, budget = shed.Place(), budget-shedBytes
		}
		if more = len(page) == query.Limit; more && budget < 0 {
			hs.unknownBefore, more = query.Below.At.Add(maxAftermath), false
		}
	}
	slices.SortFunc(hs.list, func(a, b hold) int { return b.from.Compare(a.from) })
	return hs, err
}

// holdsOf goes by the same account of a shed as the guard.
func holdsOf(shed *command.Record, online *roaring.Bitmap, now time.Time) (list []hold) {
	for _, c := range shed.Curtailments(func() *roaring.Bitmap { return online }, now) {
		h := hold{span: span{c.From, shed.EndsAt}, resumedAt: c.Until, devices: c.Devices, priority: shed.Priority}
		if c.Until.Before(shed.Period().Until) { // it was withdrawn
			h.to = later(c.From, earlier(now, c.Until.Add(-shed.Return())))
		}
		if shed.SentBy.Kind == access.ByEvent {
			h.eventID = shed.SentBy.Name
		}
		list = append(list, h)
	}
	return list
}

func precoolingOf(e *event.Event) (list []hold) {
	for _, call := range e.Calls {
		if call.Kind == event.CallToPrecool {
			to := earlier(call.Until, cmp.Or(e.CanceledAt, call.Until))
			list = append(list, hold{span: span{call.From, to}, resumedAt: to, devices: call.Devices.Bitmap(), priority: e.Priority, eventID: e.ID})
		}
	}
	return list
}
