package bolt

import (
	"context"
	"errors"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/event"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/eventtx"
)

var (
	eventsBucket       = []byte("events")        // id: event
	openEventsBucket   = []byte("open_events")   // id: id, in JSON
	eventKeysBucket    = []byte("event_keys")    // idempotency key: id
	eventReportsBucket = []byte("event_reports") // id: report
)

func (s *Store) CreateEvent(ctx context.Context, event event.Event, lease *fleet.Lease) (stored event.Event, err error) {
	err = s.write(ctx, func(tx *commandTx) error {
		stored, err = eventtx.Create(tx, event, lease)
		store.AuditOf(ctx).Note("event", stored.ID)
		return err
	})
	return stored, err
}

func (s *Store) ChangeEvent(ctx context.Context, change store.EventChange, now time.Time) (stored event.Event, err error) {
	err = s.write(store.ToSend(ctx, change.Sends...), func(tx *commandTx) error {
		stored, err = eventtx.Change(tx, change, now)
		return err
	})
	return stored, err
}

func (s *Store) Event(_ context.Context, id string) (event.Event, error) {
	return readOfEvent[event.Event](s, eventsBucket, id)
}

func (s *Store) EventByIdempotencyKey(ctx context.Context, key string) (event.Event, error) {
	id, err := read(s, func(tx *commandTx) (string, error) { return string(tx.Bucket(eventKeysBucket).Get([]byte(key))), nil })
	if err != nil {
		return event.Event{}, err
	}
	return s.Event(ctx, id)
}

func (s *Store) EventReport(_ context.Context, id string) (event.EventReport, error) {
	return readOfEvent[event.EventReport](s, eventReportsBucket, id)
}

func readOfEvent[T any](s *Store, bucket []byte, id string) (T, error) {
	return read(s, func(tx *commandTx) (value T, err error) {
		found, err := getJSON(tx.Bucket(bucket), []byte(id), &value)
		if !found {
			err = event.NoSuchEvent(id)
		}
		return value, err
	})
}

func (s *Store) ListEvents(_ context.Context, q store.EventQuery) ([]event.Event, error) {
	return read(s, func(tx *commandTx) (page []event.Event, err error) {
		events := newestFirst[event.Event](tx.Bucket(eventsBucket), q.Before)
		if q.Open {
			events = func(yield func(event.Event, error) bool) {
				for id, err := range newestFirst[string](tx.Bucket(openEventsBucket), q.Before) {
					var event event.Event
					_, getErr := getJSON(tx.Bucket(eventsBucket), []byte(id), &event)
					if !yield(event, errors.Join(err, getErr)) {
						return
					}
				}
			}
		}
		for event, err := range events {
			if err != nil || !event.CreatedAt.After(q.CreatedAfter) {
				return page, err
			}
			if page = append(page, event); len(page) == q.Limit {
				break
			}
		}
		return page, nil
	})
}

func (tx *commandTx) EventByID(id string) (event *event.Event, err error) {
	_, err = getJSON(tx.Bucket(eventsBucket), []byte(id), &event)
	return event, err
}

func (tx *commandTx) EventByIdempotencyKey(key string) (*event.Event, error) {
	return tx.EventByID(string(tx.Bucket(eventKeysBucket).Get([]byte(key))))
}

func (tx *commandTx) CountOpenEvents() (int, error) {
	return tx.Bucket(openEventsBucket).Stats().KeyN, nil
}

func (tx *commandTx) PutEvent(event event.Event) error {
	id := []byte(event.ID)
	err := putJSON(tx.Bucket(eventsBucket), id, event)
	if event.IdempotencyKey != "" {
		err = errors.Join(err, tx.Bucket(eventKeysBucket).Put([]byte(event.IdempotencyKey), id))
	}
	if event.Open() {
		return errors.Join(err, putJSON(tx.Bucket(openEventsBucket), id, event.ID))
	}
	return errors.Join(err, tx.Bucket(openEventsBucket).Delete(id))
}

func (tx *commandTx) PutEventReport(report event.EventReport) error {
	return putJSON(tx.Bucket(eventReportsBucket), []byte(report.EventID), report)
}
