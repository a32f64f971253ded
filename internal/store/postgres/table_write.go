package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/table"
)

// Apply takes no change lock.
func (b *Backend) Apply(ctx context.Context, changes ...table.Change) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var batch pgx.Batch // a batch is one transaction
	for _, change := range changes {
		if err := queueChange(&batch, change); err != nil {
			return err
		}
	}
	return b.pool.SendBatch(ctx, &batch).Close()
}

func (tx *transaction) Apply(change table.Change) error { return queueChange(&tx.queued, change) }

func queueChange(batch *pgx.Batch, change table.Change) error {
	t := change.Table
	for _, key := range change.Deletes {
		var args arguments
		where := args.where(table.Index{}, t.Matching(table.Index{}, key))
		batch.Queue(`DELETE FROM `+t.Name+` WHERE `+where, args...)
	}
	if len(change.Puts) == 0 {
		return nil
	}
	numbered := t.Numbers(change.Puts[0])
	columns := slices.DeleteFunc(rowOf(t, change.Puts[0]), func(c column) bool { return numbered && c.name == t.Key[0] })
	rows := make([][]any, len(change.Puts))
	for i, record := range change.Puts {
		value, err := table.Encode(record[t.Value])
		if err != nil {
			return err
		}
		rows[i] = make([]any, len(columns))
		for j, c := range columns {
			if c.name == t.Value {
				rows[i][j] = value
			} else {
				rows[i][j] = argument(record[c.name])
			}
		}
	}

	statement := fmt.Sprintf(`INSERT INTO %s (%s) SELECT %s`, t.Name, columns.names(), columns.arrays())
	switch {
	case t.Name == inEvents:
		statement = fmt.Sprintf(`UPDATE events SET report = given.report FROM (SELECT %s) given (%s) WHERE events.id = given.id`, columns.arrays(), columns.names())
	case !numbered && !change.Fresh:
		statement += fmt.Sprintf(` ON CONFLICT (%s) DO UPDATE SET %s`, primaryKey(t),
			columns.join(func(_ int, c column) string { return c.name + " = excluded." + c.name }))
	}
	query := batch.Queue(statement, columnsOf(rows)...)
	query.Fn = func(results pgx.BatchResults) error {
		_, err := results.Exec()
		if change.Fresh && hasCode(err, uniqueViolation) {
			return store.ErrStale
		}
		return err
	}
	if t.Serial && !numbered { // as in a move from another backend, so the next number must follow these
		batch.Queue(fmt.Sprintf(`SELECT setval(pg_get_serial_sequence('%s', '%s'), max(%[2]s)) FROM %[1]s`, t.Name, t.Key[0]))
	}
	return nil
}
