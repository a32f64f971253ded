package console

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
)

// latestHorizon is the age beyond which a rollup says nothing of the present.
const latestHorizon = 3 * time.Hour

func (s *server) overviewRoutes() {
	route(s, "GET /census", http.StatusOK, "Count the devices", s.census)
	route(s, "GET /emergencies", http.StatusOK, "List the emergency commands in force", s.listEmergencies)
	route(s, "GET /scale-units", http.StatusOK, "List scale units", s.listScaleUnits)
	route(s, "GET /rollups/latest", http.StatusOK, "List every group's latest rollup", s.latestRollups)
	route(s, "GET /rollups/trend", http.StatusOK, "Chart a group's recent rollups", s.trend)
}

func (s *server) census(ctx context.Context, _ *struct{}) (api.Census, error) {
	online, err := s.Store.Online(ctx)
	if err != nil {
		return api.Census{}, err
	}
	enrolled := s.Registry.Enrolled()
	return api.Census{
		Devices: int(enrolled.GetCardinality()),
		Online:  int(enrolled.AndCardinality(online)),
		Exempt:  int(s.Registry.Exempt().GetCardinality()),
	}, nil
}

func (s *server) listEmergencies(ctx context.Context, in *Paging) (api.Page[api.Command], error) {
	return s.commandsOn(ctx, *in, store.CommandQuery{Emergencies: true})
}

func (s *server) listScaleUnits(ctx context.Context, in *Paging) (api.Page[api.ScaleUnit], error) {
	online, err := s.Store.Online(ctx)
	if err != nil {
		return api.Page[api.ScaleUnit]{}, err
	}
	var units []api.ScaleUnit
	for number := range roaring.Values(s.Registry.Enrolled()) {
		unit := s.Registry.At(number).ScaleUnit
		for int(unit) >= len(units) {
			units = append(units, api.ScaleUnit{Unit: fleet.ScaleUnit(len(units)), Capacity: s.Control.ScaleUnitSize()})
		}
		units[unit].Devices++
		if online.Contains(number) {
			units[unit].Online++
		}
	}
	return slicePage(*in, units)
}

type latestQuery struct {
	Scope reading.Scope `query:"scope" enum:"fleet,neighborhood,feeder" default:"neighborhood"`
	Paging
}

// latestRollups sums the last closed window's parts, which costs one read however many groups there are.
func (s *server) latestRollups(ctx context.Context, in *latestQuery) (page api.Page[reading.Rollup], err error) {
	recent, err := s.Readings.Rollups(ctx, store.RollupQuery{Scope: reading.FleetScope, From: time.Now().Add(-latestHorizon), To: time.Now()})
	if err != nil || len(recent) == 0 {
		return api.Page[reading.Rollup]{Items: []reading.Rollup{}}, err
	}
	window := recent[len(recent)-1]
	parts, err := s.Readings.RollupParts(ctx, window.Start)
	if err != nil {
		return page, err
	}
	var groups []reading.Rollup
	places := make(map[string]int)
	for _, part := range parts {
		for _, share := range part.Rollups {
			if share.Scope != in.Scope || !share.End.Equal(window.End) {
				continue
			}
			if place, seen := places[share.Name]; seen {
				groups[place].Merge(share.Tally)
			} else {
				share.MissingUnits = window.MissingUnits
				places[share.Name], groups = len(groups), append(groups, share)
			}
		}
	}
	slices.SortFunc(groups, func(a, b reading.Rollup) int { return strings.Compare(a.Name, b.Name) })
	return slicePage(in.Paging, groups)
}
