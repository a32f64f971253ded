package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// One transaction removes at most so many rows. Under the change lock, it also ends at about so many bytes.
const (
	pruneBatch = 1000
	pruneBytes = 4 << 20
)

func (s *Store) PruneCommands(ctx context.Context, before time.Time) error {
	return s.writeWhileMore(ctx, func(tx *commandTx) (bool, error) { return tx.prune(before) })
}

// prune removes a command only after its remarks, which may take several transactions.
func (tx *commandTx) prune(before time.Time) (more bool, err error) {
	finished, err := collectIn(tx, tx.queue(`
		SELECT seq FROM (
			SELECT seq, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS before FROM (
				SELECT seq, pg_column_size(target) + pg_column_size(ledger) + coalesce(pg_column_size(params), 0) AS size
				FROM commands WHERE finished_ns < $1 ORDER BY finished_ns, seq LIMIT $2) oldest) summed
		WHERE before < $3`, nanoTime(before), pruneBatch, pruneBytes), pgx.RowTo[int64])
	if len(finished) == 0 {
		return false, err
	}
	removed, err := tx.raw.Exec(tx.ctx, `
		DELETE FROM remarks WHERE ctid = ANY(ARRAY(
			SELECT place FROM (
				SELECT place, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS before FROM (
					SELECT ctid AS place, coalesce(pg_column_size(result), 0) AS size FROM remarks WHERE seq = ANY($1) LIMIT $2) first) summed
			WHERE before < $3))`, finished, pruneBatch, pruneBytes)
	if err != nil || removed.RowsAffected() > 0 {
		return true, err
	}
	tx.queue(`
		WITH gone AS (DELETE FROM commands WHERE seq = ANY($1) RETURNING seq, narrow_audience)
		DELETE FROM device_commands h USING gone WHERE h.device = ANY(gone.narrow_audience) AND h.seq = gone.seq`,
		finished)
	return true, nil
}
