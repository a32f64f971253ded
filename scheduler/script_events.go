package scheduler

import (
	"context"

	"github.com/kingfleet/kingfleet/internal/control"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

// Events takes scripts' requests about demand-response events.
type Events interface {
	Preview(ctx context.Context, order control.EventOrder) (fleet.EventPreview, error)
	Create(ctx context.Context, order control.EventOrder) (fleet.Event, error)
	Edit(ctx context.Context, handle control.EventHandle, edit fleet.EventEdit) (fleet.Event, error)
	Cancel(ctx context.Context, handle control.EventHandle) (fleet.Event, error)
	Report(ctx context.Context, id string) (fleet.EventReport, error)
}

type eventStore interface {
	Event(ctx context.Context, id string) (fleet.Event, error)
	ListEvents(ctx context.Context, query store.EventQuery) ([]fleet.Event, error)
}

// scriptEvents is the events, as one script changes them: with its job's rights, and under its run's lease.
type scriptEvents struct {
	*Scheduler
	by    fleet.Actor
	lease *fleet.Lease // nil in a test run, which changes nothing
}

func (e scriptEvents) Preview(ctx context.Context, request fleet.EventRequest) (fleet.EventPreview, error) {
	return e.config.Events.Preview(ctx, control.EventOrder{Request: request, By: e.by})
}

func (e scriptEvents) Create(ctx context.Context, key string, request fleet.EventRequest) (fleet.Event, error) {
	return e.config.Events.Create(ctx, control.EventOrder{Request: request, By: e.by, IdempotencyKey: key, Lease: e.lease})
}

func (e scriptEvents) Edit(ctx context.Context, id string, edit fleet.EventEdit) (fleet.Event, error) {
	return e.config.Events.Edit(ctx, control.EventHandle{ID: id, By: e.by, Lease: e.lease}, edit)
}

func (e scriptEvents) Cancel(ctx context.Context, id string) (fleet.Event, error) {
	return e.config.Events.Cancel(ctx, control.EventHandle{ID: id, By: e.by, Lease: e.lease})
}

func (e scriptEvents) Event(ctx context.Context, id string) (fleet.Event, error) {
	return e.config.Store.Event(ctx, id)
}

func (e scriptEvents) Open(ctx context.Context) ([]fleet.Event, error) {
	return e.config.Store.ListEvents(ctx, store.EventQuery{Open: true})
}

func (e scriptEvents) Report(ctx context.Context, id string) (fleet.EventReport, error) {
	return e.config.Events.Report(ctx, id)
}
