// Package rollup has the routes of readings, and of the figures that are made of them.
package rollup

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/console/internal/rest"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/service"
	"github.com/kingfleet/kingfleet/internal/service/rollup"
	"github.com/kingfleet/kingfleet/internal/store"
)

type routes struct{ *service.All }

// Add adds the routes of readings and rollups.
func Add(a *rest.API, all *service.All) {
	r := routes{all}
	rest.Add(a, rollup.MayRead, "GET /devices/{id}/readings", "List a device's readings", Readings(r.readings))
	rest.Add(a, rollup.MayRead, "GET /load", "Get a group's current load", rest.Shown(r.load, api.ShowRollup))
	rest.Add(a, rollup.MayRead, "GET /rollups", "List a group's rollups", r.listRollups)
	rest.Add(a, rollup.MayRead, "GET /rollups/latest", "List every group's latest rollup", r.latest)
	rest.Add(a, rollup.MayRead, "GET /rollups/trend", "Chart a group's recent rollups", r.trend)
}

func scopeOf(g api.Group) (scope reading.Scope, name string, err error) {
	switch {
	case g.Neighborhood != "" && g.Feeder != "":
		return "", "", fleet.Invalidf("both neighborhood and feeder are given; keep one")
	case g.Neighborhood != "":
		return reading.NeighborhoodScope, g.Neighborhood, nil
	case g.Feeder != "":
		return reading.FeederScope, g.Feeder, nil
	}
	return reading.FleetScope, "", nil
}

func (r routes) load(ctx context.Context, by access.Caller, in *api.Group) (reading.Rollup, error) {
	scope, name, err := scopeOf(*in)
	if err != nil {
		return reading.Rollup{}, err
	}
	return r.Rollup.Load(ctx, by, scope, name)
}

type rollupQuery struct {
	api.Group
	api.Period
	rest.Paging
}

func (r routes) listRollups(ctx context.Context, by access.Caller, in *rollupQuery) (page api.Page[api.Rollup], err error) {
	query := store.RollupQuery{Limit: in.Limit + 1}
	if query.Scope, query.Name, err = scopeOf(in.Group); err != nil {
		return page, err
	}
	if query.From, query.To, err = rollup.Period(in.Period).Bounds(); err != nil {
		return page, err
	}
	if resumeAt, err := in.Position(); err != nil {
		return page, err
	} else if resumeAt > 0 {
		query.From = time.Unix(0, int64(resumeAt))
	}
	rollups, err := r.Rollup.Rollups(ctx, by, query)
	if len(rollups) > in.Limit {
		rollups, page.Next = rollups[:in.Limit], rest.CursorAt(uint64(rollups[in.Limit].Start.UnixNano()))
	}
	page.Items = api.Each(rollups, api.ShowRollup)
	return page, err
}

type latestQuery struct {
	Scope reading.Scope `query:"scope" enum:"fleet,neighborhood,feeder" default:"neighborhood"`
	rest.Paging
}

func (r routes) latest(ctx context.Context, by access.Caller, in *latestQuery) (page api.Page[api.Rollup], err error) {
	groups, err := r.Rollup.Latest(ctx, by, in.Scope)
	if err != nil {
		return page, err
	}
	return rest.SlicePage(in.Paging, api.Each(groups, api.ShowRollup))
}
