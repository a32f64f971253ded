// Package eventtx holds the rules for changing stored events, written once for
// every store. An event commits along with its commands, so no crash can send one
// twice, and none can follow the event's cancellation.
package eventtx

import (
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/event"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/commandtx"
)

// A Tx is one write transaction.
type Tx interface {
	commandtx.Tx

	// These return nil if there is no such event.
	EventByID(id string) (*event.Event, error)
	EventByIdempotencyKey(key string) (*event.Event, error)

	CountOpenEvents() (int, error)
	PutEvent(event event.Event) error
	PutEventReport(report event.EventReport) error
}

// Create stores a new event, unless it repeats an earlier one.
func Create(tx Tx, e event.Event, lease *fleet.Lease) (event.Event, error) {
	if err := checkLease(tx, lease); err != nil {
		return e, err
	}
	if e.IdempotencyKey != "" {
		switch earlier, err := tx.EventByIdempotencyKey(e.IdempotencyKey); {
		case err != nil:
			return e, err
		case earlier == nil:
		case earlier.Fingerprint != e.Fingerprint:
			return e, fleet.Conflictf("this idempotency key was used for a different request, event %s; use a new key", earlier.ID)
		default:
			return *earlier, nil
		}
	}
	switch open, err := tx.CountOpenEvents(); {
	case err != nil:
		return e, err
	case open >= event.MaxOpenEvents && e.Priority != command.Emergency:
		return e, fleet.OverLimitf("%d events are scheduled or under way; cancel some, or wait until they finish", open)
	}
	e.ID, e.Version = uuid.Must(uuid.NewV7()).String(), 1
	return e, tx.PutEvent(e)
}

// Change stores the next version of an event.
func Change(tx Tx, change store.EventChange, now time.Time) (event.Event, error) {
	e := change.Event
	if err := checkLease(tx, change.Lease); err != nil {
		return e, err
	}
	switch stored, err := tx.EventByID(e.ID); {
	case err != nil:
		return e, err
	case stored == nil:
		return e, event.NoSuchEvent(e.ID)
	case stored.Version != e.Version:
		return e, store.ErrStale
	}

	// Sends go first, so that a device is never released between two commands.
	e.Calls = slices.Clone(e.Calls)
	earlier := len(e.Calls) - len(change.Sends)
	relieved := roaring.New()
	for i, send := range change.Sends {
		record, err := commandtx.Accept(tx, send)
		if err != nil {
			return e, err
		}
		sent := record.Ledger.Addressees() // a device that is exempt or limited was not called
		e.Calls[earlier+i].CommandID, e.Calls[earlier+i].Devices = record.ID, event.SetOf(sent)
		relieved.Or(sent)
	}
	for _, call := range e.Calls[:earlier] {
		if change.Withdraw != nil && change.Withdraw.Intersects(call.Devices.Bitmap()) {
			if err := commandtx.CancelFor(tx, call.CommandID, change.Withdraw, relieved, now); err != nil {
				return e, err
			}
		}
	}

	e.Version++
	if err := tx.PutEvent(e); err != nil || change.Report == nil {
		return e, err
	}
	return e, tx.PutEventReport(*change.Report)
}

func checkLease(tx Tx, lease *fleet.Lease) error {
	if lease == nil {
		return nil
	}
	return tx.CheckLeases([]fleet.Lease{*lease})
}
