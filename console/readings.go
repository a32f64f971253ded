package console

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
)

const defaultPeriod = 24 * time.Hour

func (s *server) readingRoutes() {
	route(s, "GET /devices/{id}/readings", http.StatusOK, "List a device's readings", s.listReadings)
}

// A shownReading has the device's fields, not its own, so its schema is written out.
type shownReading struct{ reading.Reading }

func (shownReading) Schema(huma.Registry) *huma.Schema {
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

func (s *server) listReadings(ctx context.Context, in *readingQuery) (page api.Page[shownReading], err error) {
	device, err := s.Control.Device(ctx, in.ID)
	if err != nil {
		return page, err
	}
	return s.readingsOf(ctx, device, in)
}

func (s *server) readingsOf(ctx context.Context, device *device.Device, in *readingQuery) (page api.Page[shownReading], err error) {
	from, to, err := boundsOf(in.Period)
	if err != nil {
		return page, err
	}
	readings, next, err := s.Readings.DeviceReadings(ctx, store.ReadingQuery{
		Unit: device.ScaleUnit, Device: device.Number, From: from, To: to, Limit: in.Limit, Cursor: in.Cursor,
	})
	return pageOf(readings, next, func(r reading.Reading) shownReading { return shownReading{r.Flagged(device.RatedKW)} }), err
}

// boundsOf fills in a period. A missing end is a little later than now, so
// that the readings of a device whose clock runs ahead are not hidden.
func boundsOf(p api.Period) (from, to time.Time, err error) {
	if !p.To.IsZero() && p.From.After(p.To) {
		return from, to, fleet.Invalidf("from is later than to; swap them")
	}
	now := time.Now()
	return cmp.Or(p.From, cmp.Or(p.To, now).Add(-defaultPeriod)), cmp.Or(p.To, reading.Horizon(now)), nil
}
