package postgres

import (
	"context"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/commandtx"
)

func (s *Store) AcceptCommand(ctx context.Context, submission store.Submission) (record *command.Record, err error) {
	err = s.writeInReserve(store.ToAccept(ctx, s, submission), func(tx *commandTx) error {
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

func (s *Store) CancelCommand(ctx context.Context, id string, now time.Time) (record *command.Record, err error) {
	err = s.writeInReserve(store.ToChange(ctx, s, id), func(tx *commandTx) error {
		record, err = commandtx.Cancel(tx, id, now)
		return err
	})
	return record, err
}

func (s *Store) SteerRollout(ctx context.Context, id string, action command.RolloutAction, now time.Time) (record *command.Record, err error) {
	err = s.write(store.ToChange(ctx, s, id), func(tx *commandTx) error {
		record, err = commandtx.SteerRollout(tx, id, action, now)
		return err
	})
	return record, err
}

func (s *Store) OptOut(ctx context.Context, id string, devices *roaring.Bitmap, now time.Time) error {
	return s.write(ctx, func(tx *commandTx) error { return commandtx.OptOut(tx, id, devices, now) })
}

func (s *Store) Owed(ctx context.Context) (*roaring.Bitmap, error) {
	owed, err := selectAll(ctx, s.pool, scanBitmap, selectOwed)
	return roaring.FastOr(owed...), err
}

func (s *Store) SettleOwed(ctx context.Context, devices *roaring.Bitmap) error {
	return s.write(ctx, func(tx *commandTx) error { return commandtx.SettleOwed(tx, devices, time.Now()) })
}

func (s *Store) ExpireCommands(ctx context.Context, now time.Time) error {
	// Looking first leaves the change lock alone when there is nothing to do. A restore's sweep is among
	// the things due, so the look does not wait behind slow queries.
	due, err := selectAll(ctx, s.feed, pgx.RowTo[int64], `SELECT seq FROM commands WHERE due_ns <= $1 ORDER BY due_ns LIMIT 1`, nanoTime(now))
	if len(due) == 0 {
		return err
	}
	return s.writeWhileMore(ctx, func(tx *commandTx) (bool, error) { return commandtx.Expire(tx, now) })
}

func (s *Store) Exempt(ctx context.Context) (*roaring.Bitmap, error) {
	exempt, err := selectAll(ctx, s.readers(ctx), scanBitmap, `SELECT devices FROM exemptions`)
	return roaring.FastOr(exempt...), err
}
