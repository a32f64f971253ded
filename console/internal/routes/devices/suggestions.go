package devices

import (
	"context"

	"github.com/kingfleet/kingfleet/console/internal/rest"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
)

type suggestionQuery struct {
	Field  string `path:"field" enum:"housing_unit,neighborhood,feeder,gateway,tag"`
	Prefix string `query:"prefix" doc:"What has been typed, in any letter case."`
}

func (r routes) suggest(_ context.Context, by access.Caller, in *suggestionQuery) (api.Page[string], error) {
	names, err := r.Suggest(by, in.Field, in.Prefix)
	return rest.PageOf(names, "", rest.AsIs), err
}
