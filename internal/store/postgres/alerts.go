package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (tx *commandTx) LatestAlerts(subjects []string, kinds []alert.Kind) ([]alert.Alert, error) {
	return collectIn(tx, tx.queue(`
		SELECT document FROM unnest($1::text[]) j (job), unnest($2::text[]) k (kind),
		LATERAL (SELECT document FROM alerts WHERE job = j.job COLLATE "C" AND kind = k.kind ORDER BY id DESC LIMIT 1) latest`,
		subjects, kinds), pgx.RowTo[alert.Alert])
}

func (tx *commandTx) SaveAlerts(alerts []alert.Alert) error {
	for _, alert := range alerts {
		postAt, pending := alert.PostAt()
		if !pending {
			postAt = time.Time{}
		}
		tx.queue(`
			INSERT INTO alerts VALUES ($1, $2, $3, $4, $5, $6::text::json)
			ON CONFLICT (id) DO UPDATE SET last_ns = $4, post_ns = $5, document = excluded.document`,
			alert.ID, alert.Subject(), alert.Kind, nanoTime(alert.LastAt), nanoTime(postAt), document{alert})
	}
	return nil
}

func (s *Store) ListAlerts(ctx context.Context, q store.AlertQuery) ([]alert.Alert, error) {
	where, args := `id < $1`, []any{below(q.Before), q.Limit}
	if q.JobID != "" {
		where, args = where+` AND job = $3`, append(args, searchable(q.JobID))
	}
	return selectAll(ctx, s.pool, pgx.RowTo[alert.Alert], `SELECT document FROM alerts WHERE `+where+` ORDER BY id DESC LIMIT $2`, args...)
}

func (s *Store) AlertsToPost(ctx context.Context, now time.Time, limit int) ([]alert.Alert, error) {
	return selectAll(ctx, s.pool, pgx.RowTo[alert.Alert],
		`SELECT document FROM alerts WHERE post_ns <= $1 ORDER BY post_ns, id LIMIT $2`, nanoTime(now), limit)
}

func (s *Store) SavePosting(ctx context.Context, lease fleet.Lease, id string, posting alert.Posting) error {
	return s.write(ctx, func(tx *commandTx) error {
		if err := tx.CheckLeases([]fleet.Lease{lease}); err != nil {
			return err
		}
		alerts, err := collectIn(tx, tx.queue(`SELECT document FROM alerts WHERE id = $1`, id), pgx.RowTo[alert.Alert])
		if len(alerts) == 0 {
			return err
		}
		alerts[0].Posting = posting
		return tx.SaveAlerts(alerts)
	})
}

func (s *Store) PruneAlerts(ctx context.Context, before time.Time) error {
	return s.writeWhileMore(ctx, func(tx *commandTx) (bool, error) {
		pruned, err := collectIn(tx, tx.queue(
			`DELETE FROM alerts WHERE id = ANY(ARRAY(SELECT id FROM alerts WHERE last_ns < $1 LIMIT $2)) RETURNING true`,
			nanoTime(before), pruneBatch), pgx.RowTo[bool])
		return len(pruned) == pruneBatch, err
	})
}
