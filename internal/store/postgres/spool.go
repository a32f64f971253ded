package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

// maxSpoolRows bounds the rows that one look at the spool reads.
const maxSpoolRows = 4096

// AppendSpool may pass the limit by a batch for each node that adds one at the same moment.
func (b *Backend) AppendSpool(ctx context.Context, batch store.SpooledBatch, limit int64) error {
	added, err := selectAll(ctx, b.pool, pgx.RowTo[int64], `
		WITH counted AS (
			INSERT INTO spool_sizes SELECT $1::bigint, length($2::bytea)
			WHERE (SELECT coalesce(sum(bytes), 0) FROM spool_sizes) + length($2) <= $3::bigint
			ON CONFLICT (unit) DO UPDATE SET bytes = spool_sizes.bytes + excluded.bytes
			RETURNING unit)
		INSERT INTO spool (unit, data) SELECT unit, $2 FROM counted RETURNING id`, batch.Unit, batch.Data, limit)
	if err == nil && len(added) == 0 {
		return store.ErrSpoolFull
	}
	return err
}

func (b *Backend) SpoolSizes(ctx context.Context) (map[fleet.ScaleUnit]int64, error) {
	return collectBy[fleet.ScaleUnit](readerOn(ctx, b.pool), func(size *int64) []any { return []any{size} },
		`SELECT unit, bytes FROM spool_sizes WHERE bytes > 0`)
}

func (b *Backend) OldestInSpool(ctx context.Context, unit fleet.ScaleUnit, size int) ([]store.SpooledBatch, error) {
	return selectAll(ctx, b.pool, pgx.RowToStructByName[store.SpooledBatch], `
		SELECT id, unit, data FROM (
			SELECT *, sum(length(data)) OVER (ORDER BY id) - length(data) AS ahead
			FROM spool WHERE unit = $1 ORDER BY id LIMIT $3) AS oldest
		WHERE ahead < $2::bigint ORDER BY id`, unit, size, maxSpoolRows)
}

func (b *Backend) RemoveFromSpool(ctx context.Context, unit fleet.ScaleUnit, ids []int64) error {
	return b.execute(ctx, `
		WITH removed AS (DELETE FROM spool WHERE unit = $1 AND id = ANY($2) RETURNING length(data) AS size)
		UPDATE spool_sizes SET bytes = bytes - (SELECT coalesce(sum(size), 0) FROM removed) WHERE unit = $1`, unit, ids)
}

func (b *Backend) WalkSpool(ctx context.Context, yield func(store.SpooledBatch) error) error {
	return walk(ctx, b, yield, pgx.RowToStructByName[store.SpooledBatch], `SELECT id, unit, data FROM spool ORDER BY unit, id`)
}
