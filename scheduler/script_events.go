package scheduler

import (
	"context"

	"github.com/kingfleet/kingfleet/internal/control"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/event"
	"github.com/kingfleet/kingfleet/internal/store"
)

// Events takes scripts' requests about demand-response events.
type Events interface {
	Preview(ctx context.Context, order control.EventOrder) (event.EventPreview, error)
	Create(ctx context.Context, order control.EventOrder) (event.Event, error)
	Edit(ctx context.Context, handle control.EventHandle, edit event.EventEdit) (event.Event, error)
	Cancel(ctx context.Context, handle control.EventHandle) (event.Event, error)
	Report(ctx context.Context, id string) (event.EventReport, error)
}

type eventStore interface {
	Event(ctx context.Context, id string) (event.Event, error)
	ListEvents(ctx context.Context, query store.EventQuery) ([]event.Event, error)
}

// scriptEvents is the events, as one script changes them: with its job's rights, and under its run's lease.
type scriptEvents struct {
	*Scheduler
	by    access.Actor
	lease *fleet.Lease // nil in a test run, which changes nothing
}

func (e scriptEvents) Preview(ctx context.Context, request event.EventRequest) (event.EventPreview, error) {
	return e.config.Events.Preview(ctx, control.EventOrder{Request: request, By: e.by})
}

func (e scriptEvents) Create(ctx context.Context, key string, request event.EventRequest) (event.Event, error) {
	return e.config.Events.Create(ctx, control.EventOrder{Request: request, By: e.by, IdempotencyKey: key, Lease: e.lease})
}

func (e scriptEvents) Edit(ctx context.Context, id string, edit event.EventEdit) (event.Event, error) {
	return e.config.Events.Edit(ctx, control.EventHandle{ID: id, By: e.by, Lease: e.lease}, edit)
}

func (e scriptEvents) Cancel(ctx context.Context, id string) (event.Event, error) {
	return e.config.Events.Cancel(ctx, control.EventHandle{ID: id, By: e.by, Lease: e.lease})
}

func (e scriptEvents) Event(ctx context.Context, id string) (event.Event, error) {
	return e.config.Store.Event(ctx, id)
}

func (e scriptEvents) Open(ctx context.Context) ([]event.Event, error) {
	return e.config.Store.ListEvents(ctx, store.EventQuery{Open: true})
}

func (e scriptEvents) Report(ctx context.Context, id string) (event.EventReport, error) {
	return e.config.Events.Report(ctx, id)
}
