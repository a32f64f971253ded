package homes

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/aircon"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/devicetype"
)

// A NoticeKind says what the utility is doing to a unit.
type NoticeKind string

const (
	Deactivated NoticeKind = "deactivated"
	Shedding    NoticeKind = "shedding"
	Returning   NoticeKind = "returning"
	Precooling  NoticeKind = "precooling"
	Upcoming    NoticeKind = "upcoming"
)

// Unheard says what a unit has yet to hear of the command in its notice.
type Unheard string

const (
	UnheardStart  Unheard = "start"  // it does not have the command
	UnheardChange Unheard = "change" // another is to take its place
	UnheardEnd    Unheard = "end"    // it is withdrawn
)

// A Notice is the one thing that a resident is told about a unit.
type Notice struct {
	Kind    NoticeKind
	Command *command.Record // nil for a deactivated unit
	// Period is when the unit is as Command says. For a return, Until is when it will have resumed.
	command.Period
	// ContinuesUntil is the end of the sheds that follow without a break, or that cut a return short.
	ContinuesUntil time.Time
	Unheard        Unheard

	optOut *command.Record // the shed to decline, if there is one that may be
}

// A unit is all that its notice depends on.
type unit struct {
	*device.Device
	online, optedOut bool
	commands         []*command.Record
	releases         map[string]bool // the ids of the sheds by which events let units go
}

// notice returns nil if nothing bears on the unit. What it is doing goes before what it is yet to do.
func (u unit) notice(now time.Time) *Notice {
	if u.Deactivated {
		return &Notice{Kind: Deactivated}
	}
	var meant, known, precools schedule // by the server; by the unit
	for _, r := range u.commands {
		switch stands, has := u.stands(r, now), u.has(r, now); {
		case r.Name == aircon.Precool && stands:
			precools = append(precools, r)
		case r.Trait() == devicetype.Curtails:
			if stands {
				meant = append(meant, r)
			}
			if has {
				known = append(known, r)
			}
		}
	}
	switch shed := cmp.Or(known.at(now), meant.at(now)); {
	case shed == nil:
	case !shed.CutsService():
		return u.upcoming(meant, known, now)
	case u.releases[shed.ID]:
		return &Notice{Kind: Returning, Command: shed, Period: command.Period{From: shed.Start(), Until: shed.Period().Until}, optOut: ordinary(meant.at(now))}
	default:
		return shedNotice(Shedding, shed, meant, known, now)
	}
	if returning := u.returning(now); returning != nil {
		if next := u.upcoming(meant, known, now); next != nil && !next.From.After(returning.Until) {
			returning.ContinuesUntil = cmp.Or(next.ContinuesUntil, next.Until)
		}
		return returning
	}
	if r := precools.at(now); r != nil {
		n := &Notice{Kind: Precooling, Command: r, Period: command.Period{From: r.Start(), Until: r.EndsAt}}
		n.ContinuesUntil, n.optOut = meant.lastsUntil(r.EndsAt), ordinary(meant.at(r.EndsAt))
		if !u.has(r, now) {
			n.Unheard = UnheardStart
		}
		return n
	}
	return u.upcoming(meant, known, now)
}

// stands reports whether the server means the unit to follow a timed command, now or later.
func (u unit) stands(r *command.Record, now time.Time) bool {
	state, _ := r.Ledger.StateOf(u.Number)
	lapsed := state == command.Expired || state == command.Queued && !now.Before(r.ExpiresAt)
	return !lapsed && state != command.Held && r.ActsOn(now).Contains(u.Number)
}

// has reports whether the unit follows a timed command, now or later. One that is online is about to hear of a withdrawal.
func (u unit) has(r *command.Record, now time.Time) bool {
	if u.stands(r, now) {
		return !r.Ledger.In(command.Queued).Contains(u.Number)
	}
	return now.Before(r.EndsAt) && r.StillBound().Contains(u.Number) && (!u.online || r.Ledger.Insisting().Contains(u.Number))
}

// returning tells of the return from the shed that let the unit go last, which is the only one that it waits out.
func (u unit) returning(now time.Time) *Notice {
	online := roaring.New()
	if u.online {
		online.Add(u.Number)
	}
	whoIsOnline := func() *roaring.Bitmap { return online }
	var last *command.Record
	var letGo time.Time
	for _, r := range u.commands {
		if r.Trait() != devicetype.Curtails || r.Start().After(now) || r.Ledger.In(command.Held, command.Queued).Contains(u.Number) {
			continue
		}
		for _, c := range r.Curtailments(whoIsOnline, now) {
			if at := c.Until.Add(-r.Return()); c.Devices.Contains(u.Number) && at.After(letGo) {
				last, letGo = r, at
			}
		}
	}
	if last == nil || u.Exempt || u.optedOut && last.Priority != command.Emergency {
		return nil
	}
	for _, c := range last.ActiveCurtailments(whoIsOnline, now) {
		if c.Until.After(now) && c.Devices.Contains(u.Number) {
			return &Notice{Kind: Returning, Command: last, Period: command.Period{From: fleet.Earlier(letGo, now), Until: c.Until}, optOut: ordinary(last)}
		}
	}
	return nil
}

func (u unit) upcoming(meant, known schedule, now time.Time) *Notice {
	for _, at := range slices.Concat(meant, known).changesAfter(now) {
		if shed := cmp.Or(known.at(at), meant.at(at)); shed != nil && shed.CutsService() && !u.releases[shed.ID] {
			return shedNotice(Upcoming, shed, meant, known, at)
		}
	}
	return nil
}

// shedNotice tells of the shed that a unit follows at a time.
func shedNotice(kind NoticeKind, shed *command.Record, meant, known schedule, at time.Time) *Notice {
	n := &Notice{Kind: kind, Command: shed, optOut: ordinary(meant.at(at))}
	followed := meant
	switch due := meant.at(at); {
	case due == nil:
		followed, n.Unheard = known, UnheardEnd
	case due != shed:
		followed, n.Unheard = known, UnheardChange
	case !slices.Contains(known, shed):
		n.Unheard = UnheardStart
	}
	changes := followed.changesAfter(at)
	n.From, n.Until = shed.Start(), changes[slices.IndexFunc(changes, func(t time.Time) bool { return !alike(followed.at(t), shed) })]
	n.ContinuesUntil = followed.lastsUntil(n.Until)
	return n
}

// alike reports whether a resident could not tell a shed, which may be nil, from another.
func alike(a, b *command.Record) bool {
	return a != nil && a.Priority == b.Priority && bytes.Equal(a.Params, b.Params)
}

// ordinary returns a shed unless it is nil or an emergency.
func ordinary(shed *command.Record) *command.Record {
	if shed == nil || shed.Priority == command.Emergency {
		return nil
	}
	return shed
}
