package api

import (
	"reflect"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	shown "github.com/kingfleet/kingfleet/scheduler/script/internal/fleet"
	"github.com/kingfleet/kingfleet/scheduler/script/internal/wire"
)

// Count returns how many devices the audience has.
func (a Audience) Count() int { return call[int]("CountDevices", a.request.Target) }

// CountBy returns how many of them have each value of a field.
func (a Audience) CountBy(field string) map[string]int {
	return call[map[string]int]("CountBy", wire.CountQuery{Target: a.request.Target, Field: field})
}

// Each visits the audience's devices, and has only a page of them in memory.
func (a Audience) Each(visit func(wire.Device)) {
	for page := call[wire.DevicePage]("Devices", a.request.Target); ; page = call[wire.DevicePage]("MoreDevices", page.Rest) {
		for _, device := range page.Devices {
			visit(device)
		}
		if page.Left == 0 {
			return
		}
	}
}

// List returns the audience's devices.
func (a Audience) List() []wire.Device {
	devices := []wire.Device{}
	a.Each(func(device wire.Device) { devices = append(devices, device) })
	return devices
}

// Info returns the audience's one device.
func (a Audience) Info() wire.Device {
	page := call[wire.DevicePage]("Devices", a.request.Target)
	if count := len(page.Devices) + page.Left; count != 1 {
		fail("Info needs one device, and %s matches %d; check the target, or use List", a.request.Target, count)
	}
	return page.Devices[0]
}

// Load sums up the audience's devices at this moment.
func (a Audience) Load() shown.Rollup { return call[shown.Rollup]("Load", a.request.Target) }

// Latest returns the newest reading of the audience's one device, or nil.
func (a Audience) Latest() Params {
	return decode[Params](call[wire.Value]("LatestReading", a.Info().ID).JSON)
}

// Rollups returns the windows of a neighborhood, a feeder or the whole fleet.
func (a Audience) Rollups(from, to time.Time) []shown.Rollup {
	query := wire.RollupQuery{Scope: reading.FleetScope, From: from, To: to}
	rest := a.request.Target
	if err := rest.Validate(); err != nil {
		fail("%v", err)
	}
	switch rest.All = false; {
	case rest.Neighborhood != nil:
		query.Scope, query.Name, rest.Neighborhood = reading.NeighborhoodScope, *rest.Neighborhood, nil
	case rest.Feeder != nil:
		query.Scope, query.Name, rest.Feeder = reading.FeederScope, *rest.Feeder, nil
	}
	if !reflect.ValueOf(rest).IsZero() {
		fail("there are no rollups for %s; ask for one neighborhood, one feeder or Broadcast()", a.request.Target)
	}
	return call[[]shown.Rollup]("Rollups", query)
}
