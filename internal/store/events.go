package store

import (
	"context"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/event"
)

// An EventChange is a new version of an event, and all that commits with it.
type EventChange struct {
	Event event.Event  // with the Version that was read
	Lease *fleet.Lease // fences a change by the event's owner, or by a job

	// Sends are the commands of the event's last calls, in order.
	Sends []Submission

	// Withdraw takes devices out of the commands of the calls before those.
	Withdraw *roaring.Bitmap

	// Report is the final one.
	Report *event.EventReport
}

// An EventQuery selects events, newest first.
type EventQuery struct {
	Before       string // an id; "" starts at the newest
	Limit        int    // 0 sets none
	Open         bool   // only those that have not finished
	CreatedAfter time.Time
}

// Events keeps demand-response events, for good. Package eventtx has the rules.
type Events interface {
	// CreateEvent gives an event its id and stores it. One with the idempotency key of
	// an earlier one gets that one, if their fingerprints agree, and a fleet.ErrConflict if not.
	// A lease, if given, fences the write.
	CreateEvent(ctx context.Context, event event.Event, lease *fleet.Lease) (event.Event, error)

	// ChangeEvent commits all of a change or none, and returns the event as stored.
	// It fails with ErrStale if the event has changed since it was read.
	ChangeEvent(ctx context.Context, change EventChange, now time.Time) (event.Event, error)

	Event(ctx context.Context, id string) (event.Event, error)
	EventByIdempotencyKey(ctx context.Context, key string) (event.Event, error)
	ListEvents(ctx context.Context, query EventQuery) ([]event.Event, error)

	// EventReport returns the final report of a finished event.
	EventReport(ctx context.Context, id string) (event.EventReport, error)
}
