package console

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

const defaultPeriod = 24 * time.Hour

func (s *server) readingRoutes() {
	route(s, "GET /devices/{id}/readings", http.StatusOK, "List a device's readings", s.listReadings)
}

// A reading has the device's fields, not its own, so its schema is written out.
type reading struct{ fleet.Reading }

func (reading) Schema(huma.Registry) *huma.Schema {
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

type readingQuery struct {
	ID string `path:"id"`
	api.Period
	Paging
}

func (s *server) listReadings(ctx context.Context, in *readingQuery) (page api.Page[reading], err error) {
	device, err := s.Control.Device(ctx, in.ID)
	if err != nil {
		return page, err
	}
	return s.readingsOf(ctx, device, in)
}

func (s *server) readingsOf(ctx context.Context, device *fleet.Device, in *readingQuery) (page api.Page[reading], err error) {
	from, err := startOf(in.Period)
	if err != nil {
		return page, err
	}
	readings, next, err := s.Readings.DeviceReadings(ctx, store.ReadingQuery{
		Unit: device.ScaleUnit, Device: device.Number, From: from, To: in.To, Limit: in.Limit, Cursor: in.Cursor,
	})
	return pageOf(readings, next, func(r fleet.Reading) reading { return reading{r.Flagged(device.RatedKW)} }), err
}

// startOf fills in a period's start. A missing end stays open, so that the
// readings of a device whose clock runs ahead are not hidden.
func startOf(p api.Period) (time.Time, error) {
	if !p.To.IsZero() && p.From.After(p.To) {
		return time.Time{}, fleet.Invalidf("from is later than to; swap them")
	}
	return cmp.Or(p.From, cmp.Or(p.To, time.Now()).Add(-defaultPeriod)), nil
}
