package homes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/devicetype"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/service/commands"
	"github.com/kingfleet/kingfleet/internal/store"
)

const (
	// homeHistory is how many of a device's commands are searched for its set point and mode.
	homeHistory = 200
	// maxTimed is how many of the fleet's timed commands are searched for a shed that lies further back.
	maxTimed = 1000
)

// A Home is one as its resident sees it.
type Home struct {
	HousingUnit   string
	Devices       []Device
	Sheds         []Shed // that have not ended; the one that acts comes first
	Returning     *Return
	OptedOutUntil time.Time
}

// A Device is one of a home's, with the last set point and mode that it accepted.
type Device struct {
	*device.Device
	Online   bool
	Latest   *reading.Reading
	TargetC  *float64
	Mode     *string
	Settings []commands.Delivery // the latest of each name
}

// A Shed is one as it bears on a home.
type Shed struct {
	*command.Record
	Devices  []string // on which it acts
	OptedOut bool
}

// A Return is the wait after a shed.
type Return struct {
	Shed string
	By   time.Time
}

// Home returns the caller's.
func (s *Service) Home(ctx context.Context, by access.Caller) (Home, error) {
	home := Home{HousingUnit: by.HousingUnit}
	members, err := s.members(ctx, by)
	if err != nil {
		return home, err
	}
	online, err := s.store.Online(ctx)
	if err != nil {
		return home, err
	}
	timed := make(map[command.Seq]*command.Record)
	for number := range roaring.Values(members) {
		device := s.registry.At(number)
		history, err := s.store.ListCommands(ctx, store.CommandQuery{Device: &number, Limit: homeHistory})
		if err != nil {
			return home, err
		}
		d, since := Device{Device: device, Online: online.Contains(number)}, by.SeesFrom(device)
		if err := errors.Join(s.addLatestReading(ctx, &d, since), s.addSettings(ctx, &d, since, history)); err != nil {
			return home, err
		}
		home.Devices = append(home.Devices, d)
		if len(history) == homeHistory { // a shed may lie further back
			if history, err = s.store.ListCommands(ctx, store.CommandQuery{Timed: true, Limit: maxTimed}); err != nil {
				return home, err
			}
		}
		for _, record := range history {
			timed[record.Seq] = record
		}
	}
	records := slices.Collect(maps.Values(timed))
	home.Sheds, home.OptedOutUntil = s.shedsOn(members, records), s.optedOutUntil(members, records)
	if home.OptedOutUntil.IsZero() && !slices.ContainsFunc(home.Devices, func(d Device) bool { return d.Exempt }) {
		home.Returning = returnOf(members, records)
	}
	return home, nil
}

// returnOf returns the return that ends last, or nil.
func returnOf(home *roaring.Bitmap, records []*command.Record) (last *Return) {
	now := time.Now()
	for _, record := range records {
		if record.Trait() != devicetype.Curtails || record.Releases() {
			continue
		}
		if !record.Start().After(now) && record.ActsOn(now).Intersects(home) {
			return nil
		}
		if by := record.ReturnsBy(home, now); record.Priority != command.Emergency && !by.IsZero() && (last == nil || by.After(last.By)) {
			last = &Return{Shed: record.ID, By: by}
		}
	}
	return last
}

// optedOutUntil returns the zero time if no opt-out is in force.
func (s *Service) optedOutUntil(home *roaring.Bitmap, records []*command.Record) (last time.Time) {
	occupants := s.registry.Occupants(home)
	for _, record := range records {
		for at, devices := range record.OptOuts() {
			until := at.Add(command.OptOutLength)
			if until.After(last) && until.After(time.Now()) && s.registry.Housemates(roaring.And(devices, occupants), record.CreatedAt).Intersects(home) {
				last = until
			}
		}
	}
	return last
}

func (s *Service) addLatestReading(ctx context.Context, d *Device, since time.Time) error {
	latest, err := s.readings.LatestReading(ctx, d.ScaleUnit, d.Number)
	if errors.Is(err, fleet.ErrNotFound) || err == nil && predates(latest, since) {
		return nil
	}
	d.Latest = new(latest.Flagged(d.RatedKW))
	return err
}

// addSettings reads a device's history, newest first, back to when it or the resident came to this home.
func (s *Service) addSettings(ctx context.Context, d *Device, since time.Time, history []*command.Record) error {
	for _, record := range history {
		if record.CreatedAt.Before(since) {
			break
		}
		state, _ := record.Ledger.StateOf(d.Number)
		if record.Trait() != devicetype.Lasting || state == command.Exempt || state == command.Limited || state == command.Held {
			continue
		}
		if state == command.Succeeded {
			var accepted struct {
				TargetC *float64 `json:"target_c"`
				Mode    *string  `json:"mode"`
			}
			if err := json.Unmarshal(record.Params, &accepted); err != nil {
				return err
			}
			d.TargetC, d.Mode = cmp.Or(d.TargetC, accepted.TargetC), cmp.Or(d.Mode, accepted.Mode)
		}
		if !slices.ContainsFunc(d.Settings, func(later commands.Delivery) bool { return later.Command.Name == record.Name }) {
			remarks, err := s.store.Remarks(ctx, record.Seq, []fleet.DeviceNumber{d.Number})
			if err != nil {
				return err
			}
			d.Settings = append(d.Settings, commands.Delivery{Command: record, Device: d.Device, Remark: remarks[d.Number]})
		}
	}
	return nil
}

// shedsOn ranks a home's sheds as its devices do: an emergency first, then the latest.
func (s *Service) shedsOn(home *roaring.Bitmap, records []*command.Record) []Shed {
	now := time.Now()
	slices.SortFunc(records, func(a, b *command.Record) int { return cmp.Compare(b.Seq, a.Seq) })
	var sheds []Shed
	for _, record := range records {
		if record.Trait() != devicetype.Curtails || record.Releases() || !now.Before(record.EndsAt) {
			continue
		}
		acting := roaring.And(record.ActsOn(now), home)
		acting.AndNot(record.Ledger.In(command.Held))
		shed := Shed{Record: record, Devices: s.registry.IDs(acting, math.MaxInt)}
		shed.OptedOut = len(shed.Devices) == 0 && record.Ledger.OptedOut().Intersects(home)
		replaced := slices.ContainsFunc(records, func(later *command.Record) bool { return later.Replaces.ID == record.ID })
		if len(shed.Devices) > 0 || shed.OptedOut && !replaced {
			sheds = append(sheds, shed)
		}
	}
	slices.SortStableFunc(sheds, func(a, b Shed) int { return cmp.Compare(shedRank(a, now), shedRank(b, now)) })
	return sheds
}

func shedRank(shed Shed, now time.Time) int {
	switch {
	case shed.OptedOut:
		return 3
	case cmp.Or(shed.StartsAt, shed.CreatedAt).After(now):
		return 2
	case shed.Priority != command.Emergency:
		return 1
	}
	return 0
}
