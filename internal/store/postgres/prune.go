package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/table"
)

// someOf selects a column of as many of a query's rows as one transaction may prune. The query has that column, and size.
func someOf(column, query string) string {
	return fmt.Sprintf(`
		SELECT %s FROM (SELECT *, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS before FROM (%s LIMIT %d) found) summed
		WHERE before < %d`, column, query, store.PruneBatch, store.PruneBytes)
}

// deleteSome is the statement that prunes so many of a table's rows, by the size of its largest column, and returns true
// for each. It asks twice for the condition, since a row may be renewed between its search and its removal.
func deleteSome(table, largest, where string) string {
	found := someOf("place", `SELECT ctid AS place, coalesce(pg_column_size(`+largest+`), 0) AS size FROM `+table+` WHERE `+where)
	return `DELETE FROM ` + table + ` WHERE ctid = ANY(ARRAY(` + found + `)) AND (` + where + `) IS TRUE RETURNING true`
}

func (tx *transaction) PruneCommands(before time.Time) (more bool, err error) {
	finished, err := collect(tx.reader, pgx.RowTo[int64], someOf("seq", `
		SELECT seq, pg_column_size(target) + pg_column_size(ledger) + coalesce(pg_column_size(params), 0) AS size
		FROM commands WHERE finished_ns < $1 ORDER BY finished_ns, seq`), nanoTime(before))
	if len(finished) == 0 {
		return false, err
	}
	removed, err := collect(tx.reader, pgx.RowTo[bool], deleteSome("remarks", "result", "seq = ANY($1)"), finished)
	if err != nil || len(removed) > 0 {
		return true, err
	}
	tx.queue(`
		WITH gone AS (DELETE FROM commands WHERE seq = ANY($1) RETURNING seq, narrow_audience)
		DELETE FROM device_commands h USING gone WHERE h.device = ANY(gone.narrow_audience) AND h.seq = gone.seq`,
		finished)
	return true, nil
}

func (b *Backend) Purge(ctx context.Context, purge table.Purge) error {
	var args arguments
	t := purge.Table
	statement := deleteSome(t.Name, readRowOf(t, t.Blank(), table.Query{})[0].name, args.where(purge.Index, purge.Where))
	for {
		if deleted, err := selectAll(ctx, b.pool, pgx.RowTo[bool], statement, args...); len(deleted) == 0 {
			return err
		}
	}
}
