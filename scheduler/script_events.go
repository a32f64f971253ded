package scheduler

import (
	"context"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/event"
	"github.com/kingfleet/kingfleet/internal/service/demand"
	"github.com/kingfleet/kingfleet/internal/store"
)

// scriptEvents is the events, as one script changes them: with its job's rights, and under its run's lease.
type scriptEvents struct {
	*Scheduler
	by     access.Caller
	groups scriptGroups
	lease  *fleet.Lease // nil in a test run, which changes nothing
}

func (e scriptEvents) Preview(ctx context.Context, request event.Request) (event.Preview, error) {
	if err := e.groups.check(request.Target); err != nil {
		return event.Preview{}, err
	}
	return e.config.Services.Demand.Preview(ctx, e.by, demand.Order{Request: request})
}

func (e scriptEvents) Create(ctx context.Context, key string, request event.Request) (event.Event, error) {
	if err := e.groups.check(request.Target); err != nil {
		return event.Event{}, err
	}
	return e.config.Services.Demand.Create(ctx, e.by, demand.Order{Request: request, IdempotencyKey: key, Lease: e.lease})
}

func (e scriptEvents) Edit(ctx context.Context, id string, edit event.Edit) (event.Event, error) {
	return e.config.Services.Demand.Edit(ctx, e.by, demand.Handle{ID: id, Lease: e.lease}, edit)
}

func (e scriptEvents) Cancel(ctx context.Context, id string) (event.Event, error) {
	return e.config.Services.Demand.Cancel(ctx, e.by, demand.Handle{ID: id, Lease: e.lease})
}

func (e scriptEvents) Event(ctx context.Context, id string) (event.Event, error) {
	return e.config.Services.Demand.Event(ctx, e.by, id)
}

func (e scriptEvents) Open(ctx context.Context) ([]event.Event, error) {
	return e.config.Services.Demand.List(ctx, e.by, store.EventQuery{Open: true})
}

func (e scriptEvents) Report(ctx context.Context, id string) (event.Report, error) {
	return e.config.Services.Demand.Report(ctx, e.by, id)
}
