package control

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/event"
)

// An EventOrder is an event request and the circumstances in which it is made.
type EventOrder struct {
	Request event.EventRequest
	By      access.Actor

	// IdempotencyKey makes a repeat of the order return the first one's event.
	IdempotencyKey string

	// Lease, if set, fences the order of a job.
	Lease *fleet.Lease
}

// An EventHandle is a stored event in the hands of whoever would change or cancel it.
type EventHandle struct {
	ID    string
	By    access.Actor
	Lease *fleet.Lease // as in an EventOrder
}

// Check refuses an actor who may not change the event.
func (h EventHandle) Check(e *event.Event) error {
	return e.Priority.Allow(h.By, "changing or canceling an emergency event")
}

// PrepareEvent checks an order, and returns the event that it asks for at now. The store gives it an id.
func (c *Control) PrepareEvent(ctx context.Context, order EventOrder, now time.Time) (e event.Event, err error) {
	e = event.Event{CreatedBy: order.By, CreatedAt: now.UTC(), IdempotencyKey: ownKey(order.By, order.IdempotencyKey)}
	if err := order.Request.Priority.Allow(order.By, "calling an emergency event"); err != nil {
		return e, err
	}
	if err := validateIdempotencyKey(order.IdempotencyKey); err != nil {
		return e, err
	}
	// A job's retry works its times and kilowatts out anew, so its key alone identifies the event.
	if order.IdempotencyKey != "" && order.By.Kind != access.ByJob {
		e.Fingerprint = fingerprint(order.Request)
	}
	if e.EventTerms, err = order.Request.Terms(now); err != nil {
		return e, err
	}
	// Any command's target is checked in the same way.
	_, err = c.prepareNow(ctx, Order{Request: command.CommandRequest{Name: command.ReportState, Target: e.Target}, By: order.By})
	return e, err
}
