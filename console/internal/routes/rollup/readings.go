package rollup

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/kingfleet/kingfleet/console/internal/rest"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/service/rollup"
)

// A Reading has the device's fields, not its own, so its schema is written out. Its name is in the OpenAPI document.
type Reading struct{ api.RawReading }

func (Reading) Schema(huma.Registry) *huma.Schema {
	moment := &huma.Schema{Type: huma.TypeString, Format: "date-time"}
	return &huma.Schema{
		Type:        huma.TypeObject,
		Description: "The fields that the device sent, nested ones under dotted names.",
		Properties: map[string]*huma.Schema{"time": moment, "received_at": moment, "implausible": {
			Type: huma.TypeArray, Items: &huma.Schema{Type: huma.TypeString}, Description: "The fields whose values are in no figure.",
		}},
		Required:             []string{"time", "received_at"},
		AdditionalProperties: true,
	}
}

// A ReadingQuery is the input of Readings.
type ReadingQuery struct {
	ID string `path:"id"`
	api.Period
	rest.Paging
}

// Readings makes a handler of a method that returns a page of the readings of a device.
func Readings(
	read func(ctx context.Context, by access.Caller, id string, query rollup.ReadingQuery) ([]reading.Reading, string, error),
) rest.Handler[ReadingQuery, api.Page[Reading]] {
	return func(ctx context.Context, by access.Caller, in *ReadingQuery) (api.Page[Reading], error) {
		readings, next, err := read(ctx, by, in.ID, rollup.ReadingQuery{Period: rollup.Period(in.Period), Limit: in.Limit, Cursor: in.Cursor})
		return rest.PageOf(readings, next, func(r reading.Reading) Reading { return Reading{api.ShowReading(r)} }), err
	}
}

func (r routes) readings(ctx context.Context, by access.Caller, id string, query rollup.ReadingQuery) ([]reading.Reading, string, error) {
	device, err := r.Devices.Device(ctx, by, id)
	if err != nil {
		return nil, "", err
	}
	return r.Rollup.Readings(ctx, by, device, query)
}
