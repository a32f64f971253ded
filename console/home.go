package console

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

// homeRoutes are a resident's. They are routes apart, with answers of their own,
// so that no field added for staff can tell a resident of a neighbor.
func (s *server) homeRoutes() {
	s.api.OpenAPI().Components.Schemas.RegisterTypeAlias(reflect.TypeFor[reading.Reading](), reflect.TypeFor[shownReading]())
	route(s, "GET /home", http.StatusOK, "Get the caller's home", s.getHome)
	route(s, "GET /home/devices/{id}/readings", http.StatusOK, "List a home device's readings", s.listHomeReadings)
	route(s, "PUT /home/devices/{id}/target", http.StatusAccepted, "Set a home device's set point", adjust[setPoint](s, command.SetTarget))
	route(s, "PUT /home/devices/{id}/mode", http.StatusAccepted, "Set a home device's mode", adjust[modeChoice](s, command.SetMode))
	route(s, "POST /home/sheds/{id}/opt-out", http.StatusOK, "Opt out of a shed", s.optOut)
}

type setPoint struct {
	TargetC float64 `json:"target_c" doc:"From 16 to 32."`
}

type modeChoice struct {
	Mode string `json:"mode" enum:"off,cool,fan"`
}

type adjustment[P any] struct {
	ID   string `path:"id"`
	Body P
}

// adjust returns a handler that sends a command with its body as the parameters.
func adjust[P any](s *server, cmd string) func(context.Context, *adjustment[P]) (api.HomeCommand, error) {
	return func(ctx context.Context, in *adjustment[P]) (api.HomeCommand, error) {
		params, err := json.Marshal(in.Body)
		if err != nil {
			return api.HomeCommand{}, err
		}
		record, device, err := s.Control.Adjust(ctx, caller(ctx).HousingUnit, in.ID, cmd, params, actor(ctx))
		if err != nil {
			return api.HomeCommand{}, err
		}
		return showHomeCommand(record, device.Number, command.Remark{}), nil
	}
}

func (s *server) listHomeReadings(ctx context.Context, in *readingQuery) (api.Page[shownReading], error) {
	device, err := s.Control.HomeDevice(ctx, caller(ctx).HousingUnit, in.ID)
	if err != nil {
		return api.Page[shownReading]{}, err
	}
	if in.From, _, err = boundsOf(in.Period); err != nil {
		return api.Page[shownReading]{}, err
	}
	since := caller(ctx).SeesFrom(device)
	if in.From.Before(since) {
		if !in.To.IsZero() && in.To.Before(since) {
			return api.Page[shownReading]{Items: []shownReading{}}, nil
		}
		in.From = since
	}
	page, err := s.readingsOf(ctx, device, in)
	page.Items = slices.DeleteFunc(page.Items, func(r shownReading) bool { return predates(r.Reading, since) })
	return page, err
}

// predates goes by both times: a reading may arrive late, or from a clock that runs ahead.
func predates(r reading.Reading, since time.Time) bool {
	return r.Time.Before(since) || r.ReceivedAt.Before(since)
}

func (s *server) optOut(ctx context.Context, in *byID) (api.Home, error) {
	if err := s.Control.OptOut(ctx, caller(ctx).HousingUnit, in.ID); err != nil {
		return api.Home{}, err
	}
	return s.getHome(ctx, nil)
}
