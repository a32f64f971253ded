package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/event"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/eventtx"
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

func (s *Store) Event(ctx context.Context, id string) (event.Event, error) {
	return selectOfEvent[event.Event](ctx, s, `SELECT event FROM events WHERE id = $1`, id)
}

func (s *Store) EventByIdempotencyKey(ctx context.Context, key string) (event.Event, error) {
	return selectOfEvent[event.Event](ctx, s, `SELECT event FROM events WHERE idempotency_key = $1 AND idempotency_key <> ''`, key)
}

func (s *Store) EventReport(ctx context.Context, id string) (event.EventReport, error) {
	return selectOfEvent[event.EventReport](ctx, s, `SELECT report FROM events WHERE id = $1 AND report IS NOT NULL`, id)
}

func selectOfEvent[T any](ctx context.Context, s *Store, query, id string) (none T, err error) {
	if fitsText(id) {
		found, err := selectAll(ctx, s.pool, pgx.RowTo[T], query, id)
		if err != nil {
			return none, err
		}
		if len(found) > 0 {
			return found[0], nil
		}
	}
	return none, event.NoSuchEvent(id)
}

func (s *Store) ListEvents(ctx context.Context, q store.EventQuery) ([]event.Event, error) {
	if !fitsText(q.Before) {
		return nil, nil
	}
	query := `SELECT event FROM events WHERE ($1 = '' OR id < $1) AND created_ns > coalesce($2::bigint, 0)`
	if q.Open {
		query += ` AND open`
	}
	return selectAll(ctx, s.pool, pgx.RowTo[event.Event], query+` ORDER BY id DESC LIMIT nullif($3::bigint, 0)`,
		q.Before, nanoTime(q.CreatedAfter), q.Limit)
}

func (tx *commandTx) EventByID(id string) (event *event.Event, err error) {
	err = tx.scan(tx.queue(`SELECT (SELECT event FROM events WHERE id = $1)`, id), &event)
	return event, err
}

func (tx *commandTx) EventByIdempotencyKey(key string) (event *event.Event, err error) {
	err = tx.scan(tx.queue(`SELECT (SELECT event FROM events WHERE idempotency_key = $1 AND idempotency_key <> '')`, key), &event)
	return event, err
}

func (tx *commandTx) CountOpenEvents() (count int, err error) {
	err = tx.scan(tx.queue(`SELECT count(*) FROM events WHERE open`), &count)
	return count, err
}

func (tx *commandTx) PutEvent(event event.Event) error {
	tx.queue(`
		INSERT INTO events (id, idempotency_key, created_ns, open, event) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (id) DO UPDATE SET open = excluded.open, event = excluded.event`,
		event.ID, event.IdempotencyKey, nanoTime(event.CreatedAt), event.Open(), event)
	return nil
}

func (tx *commandTx) PutEventReport(report event.EventReport) error {
	tx.queue(`UPDATE events SET report = $2 WHERE id = $1`, report.EventID, report)
	return nil
}
