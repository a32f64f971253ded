package postgres

import (
	"context"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/commandtx"
)

// pruneBatch bounds the commands, and the remarks, that one transaction removes.
const pruneBatch = 1000

func (s *Store) AcceptCommand(ctx context.Context, submission store.Submission) (record *fleet.Record, err error) {
	err = s.write(ctx, func(tx *commandTx) error {
		if record, err = commandtx.Accept(tx, submission); err == nil {
			store.AuditOf(ctx).Note("command", record.ID)
		}
		return err
	})
	return record, err
}

// Transact runs one transaction on the commands. It lets a benchmark store millions in a few commits.
func (s *Store) Transact(ctx context.Context, change func(commandtx.Tx) error) error {
	return s.write(ctx, func(tx *commandTx) error { return change(tx) })
}

func (s *Store) CancelCommand(ctx context.Context, id string, now time.Time) (record *fleet.Record, err error) {
	err = s.write(ctx, func(tx *commandTx) error {
		record, err = commandtx.Cancel(tx, id, now)
		return err
	})
	return record, err
}

func (s *Store) SteerRollout(ctx context.Context, id string, action fleet.RolloutAction, now time.Time) (record *fleet.Record, err error) {
	err = s.write(ctx, func(tx *commandTx) error {
		record, err = commandtx.SteerRollout(tx, id, action, now)
		return err
	})
	return record, err
}

func (s *Store) OptOut(ctx context.Context, id string, devices *roaring.Bitmap, now time.Time) error {
	return s.write(ctx, func(tx *commandTx) error { return commandtx.OptOut(tx, id, devices, now) })
}

func (s *Store) RecordReceipts(ctx context.Context, receipts []fleet.Receipt, now time.Time) (strays []fleet.Receipt, err error) {
	ids := make([]string, len(receipts))
	for i := range receipts {
		ids[i] = receipts[i].CommandID
	}
	err = s.write(ctx, func(tx *commandTx) error {
		if err := tx.preload(ids); err != nil {
			return err
		}
		strays, err = commandtx.RecordReceipts(tx, receipts, now)
		return err
	})
	return strays, err
}

func (s *Store) ExpireCommands(ctx context.Context, now time.Time) error {
	// Looking first leaves the change lock alone when there is nothing to do.
	due, err := selectAll(ctx, s.pool, pgx.RowTo[int64], `SELECT seq FROM commands WHERE due_ns <= $1 ORDER BY due_ns LIMIT 1`, nanoTime(now))
	if len(due) == 0 {
		return err
	}
	return s.writeWhileMore(ctx, func(tx *commandTx) (bool, error) { return commandtx.Expire(tx, now) })
}

func (s *Store) PruneCommands(ctx context.Context, before time.Time) error {
	return s.writeWhileMore(ctx, func(tx *commandTx) (bool, error) { return tx.prune(before) })
}

// prune removes a command only after its remarks, which may take several transactions.
func (tx *commandTx) prune(before time.Time) (more bool, err error) {
	finished, err := collectIn(tx, tx.queue(
		`SELECT seq FROM commands WHERE finished_ns < $1 ORDER BY finished_ns, seq LIMIT $2`,
		nanoTime(before), pruneBatch), pgx.RowTo[int64])
	if len(finished) == 0 {
		return false, err
	}
	removed, err := tx.raw.Exec(tx.ctx,
		`DELETE FROM remarks WHERE ctid = ANY(ARRAY(SELECT ctid FROM remarks WHERE seq = ANY($1) LIMIT $2))`,
		finished, pruneBatch)
	if err != nil || removed.RowsAffected() == pruneBatch {
		return true, err
	}
	tx.queue(`
		WITH gone AS (DELETE FROM commands WHERE seq = ANY($1) RETURNING seq, narrow_audience)
		DELETE FROM device_commands h USING gone WHERE h.device = ANY(gone.narrow_audience) AND h.seq = gone.seq`,
		finished)
	return len(finished) == pruneBatch, nil
}
