package console

import (
	"bytes"
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/control"
	"github.com/kingfleet/kingfleet/internal/fleet/event"
	"github.com/kingfleet/kingfleet/internal/store"
)

type eventStore interface {
	Event(ctx context.Context, id string) (event.Event, error)
	ListEvents(ctx context.Context, query store.EventQuery) ([]event.Event, error)
}

type eventService interface {
	Preview(ctx context.Context, order control.EventOrder) (event.EventPreview, error)
	Create(ctx context.Context, order control.EventOrder) (event.Event, error)
	Edit(ctx context.Context, handle control.EventHandle, edit event.EventEdit) (event.Event, error)
	Cancel(ctx context.Context, handle control.EventHandle) (event.Event, error)
	Report(ctx context.Context, id string) (event.EventReport, error)
	Measure(ctx context.Context, request event.MeasurementRequest) (event.Measurement, error)
}

func (s *server) eventRoutes() {
	route(s, "POST /events", http.StatusCreated, "Create an event", s.createEvent)
	route(s, "POST /events/preview", http.StatusOK, "Preview an event", s.previewEvent)
	route(s, "GET /events", http.StatusOK, "List events", s.listEvents)
	route(s, "GET /events/{id}", http.StatusOK, "Get an event", s.getEvent)
	route(s, "PATCH /events/{id}", http.StatusOK, "Change an event", s.editEvent)
	route(s, "POST /events/{id}/cancel", http.StatusOK, "Cancel an event", s.cancelEvent)
	route(s, "GET /events/{id}/report", http.StatusOK, "Get an event's report", s.eventReport)
	route(s, "POST /measurements", http.StatusOK, "Measure a past window", s.measure)

	export := operation("GET /events/{id}/report.csv", http.StatusOK, "Export an event's report")
	export.Responses = map[string]*huma.Response{"200": {Description: "The report's series.", Content: map[string]*huma.MediaType{"text/csv": {}}}}
	register(s, export, s.exportEventReport)
}

func showEvent(e event.Event) api.Event {
	called := int(e.Called(event.CallToShed).GetCardinality())
	shown := api.Event{
		ID:         e.ID,
		EventTerms: e.EventTerms,
		Phase:      e.Phase(time.Now()),
		OnHold:     e.OnHold && !e.Over(time.Now()),
		CreatedBy:  e.CreatedBy,
		CreatedAt:  e.CreatedAt,
		PlannedAt:  optional(e.PlannedAt),
		CanceledAt: optional(e.CanceledAt),
		FinishedAt: optional(e.FinishedAt),
		Called:     called,
		Reserves:   e.Callable.Count() - called,
		Control:    e.Control.Count(),
		OptOuts:    e.Declined.Count(),
		Calls:      make([]api.EventCall, len(e.Calls)),
	}
	if shown.Phase == event.EventShedding {
		shown.EstimatedKW = optional(e.EstimatedKW)
	}
	for i, call := range e.Calls {
		shown.Calls[i] = api.EventCall{
			Kind: call.Kind, CommandID: call.CommandID, Devices: call.Devices.Count(),
			From: call.From, Until: call.Until, DutyPercent: call.DutyPercent,
		}
	}
	return shown
}

func eventAnswer(event event.Event, err error) (api.Event, error) { return showEvent(event), err }

type eventOrder struct {
	IdempotencyKey string `header:"Idempotency-Key" doc:"A repeat with the same key creates nothing and gets the first event."`
	Body           event.EventRequest
}

func (s *server) createEvent(ctx context.Context, in *eventOrder) (api.Event, error) {
	return eventAnswer(s.Events.Create(ctx, control.EventOrder{Request: in.Body, By: actor(ctx), IdempotencyKey: in.IdempotencyKey}))
}

func (s *server) previewEvent(ctx context.Context, in *struct{ Body event.EventRequest }) (event.EventPreview, error) {
	return s.Events.Preview(ctx, control.EventOrder{Request: in.Body, By: actor(ctx)})
}

type eventQuery struct {
	Open bool `query:"open" doc:"Only events that have not finished."`
	Paging
}

func (s *server) listEvents(ctx context.Context, in *eventQuery) (api.Page[api.Event], error) {
	events, err := s.Store.ListEvents(ctx, store.EventQuery{Before: in.Cursor, Limit: in.Limit + 1, Open: in.Open})
	next := ""
	if len(events) > in.Limit {
		events, next = events[:in.Limit], events[in.Limit-1].ID
	}
	return pageOf(events, next, showEvent), err
}

func (s *server) getEvent(ctx context.Context, in *byID) (api.Event, error) {
	return eventAnswer(s.Store.Event(ctx, in.ID))
}

type eventChange struct {
	ID   string `path:"id"`
	Body event.EventEdit
}

func (s *server) editEvent(ctx context.Context, in *eventChange) (api.Event, error) {
	return eventAnswer(s.Events.Edit(ctx, control.EventHandle{ID: in.ID, By: actor(ctx)}, in.Body))
}

func (s *server) cancelEvent(ctx context.Context, in *byID) (api.Event, error) {
	return eventAnswer(s.Events.Cancel(ctx, control.EventHandle{ID: in.ID, By: actor(ctx)}))
}

func (s *server) eventReport(ctx context.Context, in *byID) (event.EventReport, error) {
	return s.Events.Report(ctx, in.ID)
}

func (s *server) measure(ctx context.Context, in *struct{ Body event.MeasurementRequest }) (event.Measurement, error) {
	return s.Events.Measure(ctx, in.Body)
}

type reportFile struct {
	ContentType string `header:"Content-Type"`
	Disposition string `header:"Content-Disposition"`
	Body        []byte
}

func (s *server) exportEventReport(ctx context.Context, in *byID) (*reportFile, error) {
	report, err := s.Events.Report(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	err = api.WriteReportCSV(&file, report)
	return &reportFile{"text/csv; charset=utf-8", `attachment; filename="event-` + report.EventID + `.csv"`, file.Bytes()}, err
}
