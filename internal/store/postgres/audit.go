package postgres

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/store"
)

func queueAudit(batch *pgx.Batch, entry *access.AuditEntry) {
	if entry != nil {
		batch.Queue(`INSERT INTO audit (at_ns, user_name, document) VALUES ($1, $2, $3::text::json)`, nanoTime(entry.At), entry.User, document{entry})
	}
}

func (tx *commandTx) Audit(entry *access.AuditEntry) error {
	queueAudit(&tx.queued, entry)
	return nil
}

func (s *Store) WriteAudit(ctx context.Context) error {
	return s.write(ctx, func(*commandTx) error { return nil })
}

func (s *Store) ListAudit(ctx context.Context, query store.AuditQuery) ([]access.AuditEntry, error) {
	where, args := `seq < $1`, []any{cmp.Or(query.Before, math.MaxInt64), query.Limit}
	if query.User != "" {
		where, args = where+` AND user_name = $3`, append(args, searchable(query.User))
	}
	return selectAll(ctx, s.pool, scanAuditEntry, `SELECT document, seq FROM audit WHERE `+where+` ORDER BY seq DESC LIMIT $2`, args...)
}

func scanAuditEntry(row pgx.CollectableRow) (entry access.AuditEntry, err error) {
	err = row.Scan(&entry, &entry.Seq)
	return entry, err
}

func (s *Store) PruneAudit(ctx context.Context, before time.Time) error {
	return s.deleteOld(ctx, "audit", "at_ns", before)
}
