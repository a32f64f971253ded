package console

import (
	"context"
	"net/http"
	"reflect"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
)

// measure documents reading.Measure as it is written, with its mean.
type measure struct {
	Mean  float64 `json:"mean"`
	Count int64   `json:"count" doc:"The devices that reported the quantity."`
	Sum   float64 `json:"sum"`
	Min   float64 `json:"min"`
	Max   float64 `json:"max"`
}

func (s *server) rollupRoutes() {
	s.api.OpenAPI().Components.Schemas.RegisterTypeAlias(reflect.TypeFor[reading.Measure](), reflect.TypeFor[measure]())
	route(s, "GET /rollups", http.StatusOK, "List a group's rollups", s.listRollups)
	route(s, "GET /load", http.StatusOK, "Get a group's current load", s.currentLoad)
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

func (s *server) currentLoad(ctx context.Context, in *api.Group) (reading.Rollup, error) {
	scope, name, err := scopeOf(*in)
	if err != nil {
		return reading.Rollup{}, err
	}
	members, err := s.Registry.Select(fleet.Target{Neighborhood: optional(in.Neighborhood), Feeder: optional(in.Feeder)})
	if err != nil {
		return reading.Rollup{}, err
	}
	if name != "" && members.IsEmpty() { // a misspelled name must not read as no load
		return reading.Rollup{}, fleet.NotFoundf("no device is in %s %.128q; check the name against the list of devices", scope, name)
	}
	return s.Rollups.Current(ctx, scope, name)
}

type rollupQuery struct {
	api.Group
	api.Period
	Paging
}

func (s *server) listRollups(ctx context.Context, in *rollupQuery) (page api.Page[reading.Rollup], err error) {
	query := store.RollupQuery{Limit: in.Limit + 1}
	if query.Scope, query.Name, err = scopeOf(in.Group); err != nil {
		return page, err
	}
	if query.From, query.To, err = boundsOf(in.Period); err != nil {
		return page, err
	}
	if resumeAt, err := in.position(); err != nil {
		return page, err
	} else if resumeAt > 0 {
		query.From = time.Unix(0, int64(resumeAt))
	}
	rollups, err := s.Readings.Rollups(ctx, query)
	if len(rollups) > in.Limit {
		rollups, page.Next = rollups[:in.Limit], cursorAt(uint64(rollups[in.Limit].Start.UnixNano()))
	}
	page.Items = append([]reading.Rollup{}, rollups...)
	return page, err
}
