package demand

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

const (
	// A house makes up for a shed in about twice its length, and in this long at most.
	maxRecovery = 2 * time.Hour

	// maxAftermath is the longest that a shed shows in the load after its end.
	maxAftermath = 4*time.Hour + maxRecovery

	// defaultResume is that of a shed that names none.
	defaultResume = 30 * time.Minute

	shedsAtOnce = 64

	// These bound the commands that are read: in all, and while an emergency waits.
	maxSheds, quickSheds = 200_000, 2000
)

// A hold is a time for which a shed, or an event's pre-cooling, changed the load of some devices.
type hold struct {
	span
	resumedAt time.Time // when the last of them is free
	devices   *roaring.Bitmap
	priority  fleet.Priority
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
func (hs holds) rivals(e *fleet.Event, over span) *roaring.Bitmap {
	return hs.devices(func(h *hold) bool {
		if e.Priority == fleet.Emergency {
			return h.priority == fleet.Emergency && h.overlaps(over)
		}
		return span{h.from, h.resumedAt}.overlaps(over)
	})
}

func (hs holds) except(e *fleet.Event) holds {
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
func (s *Service) holdsOn(ctx context.Context, devices *roaring.Bitmap, since time.Time, limit int) (holds, error) {
	since = since.Add(-maxAftermath)
	events, err := s.config.Events.ListEvents(ctx, store.EventQuery{CreatedAfter: since.Add(-fleet.MaxLifetime)})
	if err != nil {
		return holds{}, err
	}
	log := shedLog{devices: devices, endings: make(map[string][]ending)}
	unknownBefore, err := s.eachShed(ctx, since, limit, log.add)
	hs := holds{list: log.holds(), unknownBefore: unknownBefore}
	for i := range events {
		if events[i].ShedEnd().After(since) {
			hs.list = append(hs.list, holdsOf(&events[i])...)
		}
	}
	hs.list = slices.DeleteFunc(hs.list, func(h hold) bool { return h.length() <= 0 || !h.devices.Intersects(devices) })
	slices.SortFunc(hs.list, func(a, b hold) int { return b.from.Compare(a.from) })
	return hs, err
}

// eachShed visits up to limit commands that end after a time, and says before when it has missed any.
func (s *Service) eachShed(ctx context.Context, since time.Time, limit int, visit func(*fleet.Record)) (missed time.Time, err error) {
	var last *fleet.Record
	for read := 0; read < limit; read += shedsAtOnce {
		page, err := s.config.Events.ShedsBefore(ctx, last, shedsAtOnce)
		for _, last = range page {
			if last.SendUntil(true).Before(since) {
				return time.Time{}, nil
			}
			visit(last)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil || len(page) < shedsAtOnce {
			return time.Time{}, err
		}
	}
	return last.SendUntil(true).Add(maxAftermath), nil
}

// holdsOf takes each called device to be held until the restore is over, though some are released sooner.
func holdsOf(e *fleet.Event) (list []hold) {
	for _, call := range e.Calls {
		h := hold{span: span{call.From, e.ShedEnd()}, devices: call.Devices.Bitmap(), priority: e.Priority, eventID: e.ID}
		switch call.Kind {
		case fleet.CallToShed:
			h.resumedAt = h.to.Add(time.Duration(e.Restore))
		case fleet.CallToPrecool:
			h.to = earlier(call.Until, cmp.Or(e.CanceledAt, call.Until))
			h.resumedAt = h.to
		default:
			continue
		}
		list = append(list, h)
	}
	return list
}

// A shedLog works out from commands for how long each shed held some devices.
type shedLog struct {
	devices  *roaring.Bitmap
	sheds    []loggedShed
	endings  map[string][]ending // by the id of the shed
	restores []ending
}

type loggedShed struct {
	hold
	id        string
	seq       fleet.Seq
	withdrawn *roaring.Bitmap
}

// An ending is a cancel, a restore or a replacement.
type ending struct {
	at      time.Time
	seq     fleet.Seq
	resume  *fleet.Duration // in place of the shed's
	devices *roaring.Bitmap
}

func (l *shedLog) add(r *fleet.Record) {
	var params struct {
		ID     string          `json:"id"`
		Resume *fleet.Duration `json:"resume_within"`
	}
	audience := roaring.And(r.Ledger.Audience(), l.devices)
	if audience.IsEmpty() || json.Unmarshal(r.Params, &params) != nil && r.Name != fleet.Restore {
		return
	}
	end := ending{at: r.CreatedAt, seq: r.Seq, resume: params.Resume, devices: audience}
	switch r.Name {
	case fleet.Cancel:
		l.endings[params.ID] = append(l.endings[params.ID], end)
	case fleet.Restore:
		l.restores = append(l.restores, end)
	case fleet.Shed:
		if id := r.Replaces.ID; id != "" {
			end.resume = new(fleet.Duration)
			l.endings[id] = append(l.endings[id], end)
		}
		reached := r.Ledger.In(fleet.Held, fleet.Queued, fleet.Delivered, fleet.Unanswered, fleet.Running, fleet.Succeeded)
		reached.Or(r.Ledger.OptedOut())
		reached.And(audience)
		resume := time.Duration(*cmp.Or(params.Resume, new(fleet.Duration(defaultResume))))
		l.sheds = append(l.sheds, loggedShed{
			hold: hold{span: span{later(r.CreatedAt, r.StartsAt), r.EndsAt}, resumedAt: r.EndsAt.Add(resume), devices: reached, priority: r.Priority},
			id:   r.ID, seq: r.Seq, withdrawn: roaring.AndNot(reached, r.ActsOn(time.Time{})),
		})
	}
}

func (l *shedLog) holds() (list []hold) {
	for _, shed := range l.sheds {
		parts := []hold{shed.hold}
		for _, end := range slices.Concat(l.endings[shed.id], l.restores) {
			if end.seq > shed.seq {
				parts = end.split(parts)
			}
		}
		// What ended it for the other withdrawn devices is too long ago to have been read.
		parts[0].devices = roaring.AndNot(parts[0].devices, shed.withdrawn)
		list = append(list, parts...)
	}
	return list
}

// split moves the ending's devices from each part of a shed to a shorter one.
func (e ending) split(parts []hold) []hold {
	for i, part := range parts {
		if !e.at.Before(part.resumedAt) || !part.devices.Intersects(e.devices) {
			continue
		}
		short := part
		short.to, short.devices = earlier(part.to, e.at), roaring.And(part.devices, e.devices)
		short.resumedAt = short.to.Add(part.resumedAt.Sub(part.to))
		if e.resume != nil {
			short.resumedAt = e.at.Add(time.Duration(*e.resume))
		}
		parts[i].devices = roaring.AndNot(part.devices, e.devices)
		parts = append(parts, short)
	}
	return parts
}
