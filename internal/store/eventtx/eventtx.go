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
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/commandtx"
)

// A Tx is one write transaction.
type Tx interface {
	commandtx.Tx

	// These return nil if there is no such event.
	EventByID(id string) (*fleet.Event, error)
	EventByIdempotencyKey(key string) (*fleet.Event, error)

	CountOpenEvents() (int, error)
	PutEvent(event fleet.Event) error
	PutEventReport(report fleet.EventReport) error
}

// Create stores a new event, unless it repeats an earlier one.
func Create(tx Tx, event fleet.Event, lease *fleet.Lease) (fleet.Event, error) {
	if err := checkLease(tx, lease); err != nil {
		return event, err
	}
	if event.IdempotencyKey != "" {
		switch earlier, err := tx.EventByIdempotencyKey(event.IdempotencyKey); {
		case err != nil:
			return event, err
		case earlier == nil:
		case earlier.Fingerprint != event.Fingerprint:
			return event, fleet.Conflictf("this idempotency key was used for a different request, event %s; use a new key", earlier.ID)
		default:
			return *earlier, nil
		}
	}
	switch open, err := tx.CountOpenEvents(); {
	case err != nil:
		return event, err
	case open >= fleet.MaxOpenEvents && event.Priority != fleet.Emergency:
		return event, fleet.OverLimitf("%d events are scheduled or under way; cancel some, or wait until they finish", open)
	}
	event.ID, event.Version = uuid.Must(uuid.NewV7()).String(), 1
	return event, tx.PutEvent(event)
}

// Change stores the next version of an event.
func Change(tx Tx, change store.EventChange, now time.Time) (fleet.Event, error) {
	event := change.Event
	if err := checkLease(tx, change.Lease); err != nil {
		return event, err
	}
	switch stored, err := tx.EventByID(event.ID); {
	case err != nil:
		return event, err
	case stored == nil:
		return event, fleet.NoSuchEvent(event.ID)
	case stored.Version != event.Version:
		return event, store.ErrStale
	}

	// Sends go first, so that a device is never released between two commands.
	event.Calls = slices.Clone(event.Calls)
	earlier := len(event.Calls) - len(change.Sends)
	relieved := roaring.New()
	for i, send := range change.Sends {
		record, err := commandtx.Accept(tx, send)
		if err != nil {
			return event, err
		}
		sent := record.Ledger.Addressees() // a device that is exempt or limited was not called
		event.Calls[earlier+i].CommandID, event.Calls[earlier+i].Devices = record.ID, fleet.SetOf(sent)
		relieved.Or(sent)
	}
	for _, call := range event.Calls[:earlier] {
		if change.Withdraw != nil && change.Withdraw.Intersects(call.Devices.Bitmap()) {
			if err := commandtx.CancelFor(tx, call.CommandID, change.Withdraw, relieved, now); err != nil {
				return event, err
			}
		}
	}

	event.Version++
	if err := tx.PutEvent(event); err != nil || change.Report == nil {
		return event, err
	}
	return event, tx.PutEventReport(*change.Report)
}

func checkLease(tx Tx, lease *fleet.Lease) error {
	if lease == nil {
		return nil
	}
	return tx.CheckLeases([]fleet.Lease{*lease})
}
