package console

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/store"
)

// homeHistory is how many of a device's commands are searched for its set point and mode.
const homeHistory = 200

func (s *server) getHome(ctx context.Context, _ *struct{}) (api.Home, error) {
	home := api.Home{HousingUnit: caller(ctx).HousingUnit, Devices: []api.HomeDevice{}}
	members, err := s.Control.Home(ctx, home.HousingUnit)
	if err != nil {
		return home, err
	}
	online, err := s.Store.Online(ctx)
	if err != nil {
		return home, err
	}
	timed := make(map[command.Seq]*command.Record)
	for number := range roaring.Values(members) {
		device := s.Registry.At(number)
		history, err := s.Store.ListCommands(ctx, store.CommandQuery{Device: &number, Limit: homeHistory})
		if err != nil {
			return home, err
		}
		shown := api.HomeDevice{ID: device.ID, Online: online.Contains(number), Exempt: device.Exempt, Commands: []api.HomeCommand{}}
		if err := errors.Join(s.addLatestReading(ctx, &shown, device), s.addSettings(ctx, &shown, device, history)); err != nil {
			return home, err
		}
		home.Devices = append(home.Devices, shown)
		if len(history) == homeHistory { // a shed may lie further back
			if history, err = s.Store.ListCommands(ctx, store.CommandQuery{Timed: true, Limit: api.MaxPageSize}); err != nil {
				return home, err
			}
		}
		for _, record := range history {
			timed[record.Seq] = record
		}
	}
	records := slices.Collect(maps.Values(timed))
	home.Sheds, home.OptedOutUntil = s.shedsOn(members, records), optional(s.optedOutUntil(members, records))
	if home.OptedOutUntil == nil && !slices.ContainsFunc(home.Devices, func(d api.HomeDevice) bool { return d.Exempt }) {
		home.Returning = returnOf(members, records)
	}
	return home, nil
}

// returnOf returns the return that ends last, or nil.
func returnOf(home *roaring.Bitmap, records []*command.Record) (last *api.HomeReturn) {
	now := time.Now()
	for _, record := range records {
		if record.Trait() != command.Curtails || record.Releases() {
			continue
		}
		if !record.Start().After(now) && record.ActsOn(now).Intersects(home) {
			return nil
		}
		if by := record.ReturnsBy(home, now); record.Priority != command.Emergency && !by.IsZero() && (last == nil || by.After(last.By)) {
			last = &api.HomeReturn{Shed: record.ID, By: by}
		}
	}
	return last
}

// optedOutUntil returns the zero time if no opt-out holds.
func (s *server) optedOutUntil(home *roaring.Bitmap, records []*command.Record) (last time.Time) {
	occupants := s.Registry.Occupants(home)
	for _, record := range records {
		for at, devices := range record.OptOuts() {
			until := at.Add(command.OptOutLength)
			if until.After(last) && until.After(time.Now()) && s.Registry.Housemates(roaring.And(devices, occupants), record.CreatedAt).Intersects(home) {
				last = until
			}
		}
	}
	return last
}

func (s *server) addLatestReading(ctx context.Context, shown *api.HomeDevice, device *device.Device) error {
	latest, err := s.Readings.LatestReading(ctx, device.ScaleUnit, device.Number)
	if errors.Is(err, fleet.ErrNotFound) || err == nil && predates(latest, caller(ctx).SeesFrom(device)) {
		return nil
	}
	shown.Latest = new(latest.Flagged(device.RatedKW))
	return err
}

// addSettings reads a device's history, newest first, back to when it or the resident came to this home.
func (s *server) addSettings(ctx context.Context, shown *api.HomeDevice, device *device.Device, history []*command.Record) error {
	for _, record := range history {
		if record.CreatedAt.Before(caller(ctx).SeesFrom(device)) {
			break
		}
		state, _ := record.Ledger.StateOf(device.Number)
		if record.Trait() != command.Lasting || state == command.Exempt || state == command.Limited || state == command.Held {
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
			shown.TargetC, shown.Mode = cmp.Or(shown.TargetC, accepted.TargetC), cmp.Or(shown.Mode, accepted.Mode)
		}
		if !slices.ContainsFunc(shown.Commands, func(later api.HomeCommand) bool { return later.Name == record.Name }) {
			remarks, err := s.Store.Remarks(ctx, record.Seq, []fleet.DeviceNumber{device.Number})
			if err != nil {
				return err
			}
			shown.Commands = append(shown.Commands, showHomeCommand(record, device.Number, remarks[device.Number]))
		}
	}
	return nil
}

func showHomeCommand(record *command.Record, device fleet.DeviceNumber, remark command.Remark) api.HomeCommand {
	state, _ := record.Ledger.StateOf(device)
	return api.HomeCommand{
		ID: record.ID, Name: record.Name, Params: record.Params, CreatedAt: record.CreatedAt,
		State: state, Reason: remark.Reason, Pending: command.Counts{state: 1}.Pending() > 0,
	}
}

// shedsOn ranks a home's sheds as its devices do: an emergency first, then the latest.
func (s *server) shedsOn(home *roaring.Bitmap, records []*command.Record) []api.HomeShed {
	now := time.Now()
	slices.SortFunc(records, func(a, b *command.Record) int { return cmp.Compare(b.Seq, a.Seq) })
	sheds := []api.HomeShed{}
	for _, record := range records {
		if record.Trait() != command.Curtails || record.Releases() || !now.Before(record.EndsAt) {
			continue
		}
		shed := api.HomeShed{
			ID: record.ID, Params: record.Params, Emergency: record.Priority == command.Emergency,
			StartsAt: cmp.Or(record.StartsAt, record.CreatedAt), EndsAt: record.EndsAt, Devices: []string{},
		}
		acting := roaring.And(record.ActsOn(now), home)
		acting.AndNot(record.Ledger.In(command.Held))
		for number := range roaring.Values(acting) {
			shed.Devices = append(shed.Devices, s.Registry.At(number).ID)
		}
		shed.OptedOut = len(shed.Devices) == 0 && record.Ledger.OptedOut().Intersects(home)
		replaced := slices.ContainsFunc(records, func(later *command.Record) bool { return later.Replaces.ID == record.ID })
		if len(shed.Devices) > 0 || shed.OptedOut && !replaced {
			sheds = append(sheds, shed)
		}
	}
	slices.SortStableFunc(sheds, func(a, b api.HomeShed) int { return cmp.Compare(shedRank(a, now), shedRank(b, now)) })
	return sheds
}

func shedRank(shed api.HomeShed, now time.Time) int {
	switch {
	case shed.OptedOut:
		return 3
	case shed.StartsAt.After(now):
		return 2
	case !shed.Emergency:
		return 1
	}
	return 0
}
