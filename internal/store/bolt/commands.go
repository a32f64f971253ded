package bolt

import (
	"context"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/commandtx"
)

func (s *Store) AcceptCommand(ctx context.Context, submission store.Submission) (record *command.Record, err error) {
	err = s.write(store.ToAccept(ctx, s, submission), func(tx *commandTx) error {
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
	err = s.write(store.ToChange(ctx, s, id), func(tx *commandTx) error {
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

func (s *Store) Owed(context.Context) (*roaring.Bitmap, error) { return read(s, (*commandTx).Owed) }

func (s *Store) SettleOwed(ctx context.Context, devices *roaring.Bitmap) error {
	return s.write(ctx, func(tx *commandTx) error { return commandtx.SettleOwed(tx, devices, time.Now()) })
}

func (s *Store) ExpireCommands(ctx context.Context, now time.Time) error {
	// Looking first spares an idle server the fsync of an empty transaction.
	due, err := read(s, func(tx *commandTx) ([]*command.Record, error) { return tx.Due(now, 1) })
	if len(due) == 0 {
		return err
	}
	return s.writeWhileMore(ctx, func(tx *commandTx) (bool, error) { return commandtx.Expire(tx, now) })
}

// writeWhileMore does a long job in short transactions, between which others get their turn.
func (s *Store) writeWhileMore(ctx context.Context, step func(tx *commandTx) (more bool, err error)) (err error) {
	for more := true; more && err == nil; {
		if err := ctx.Err(); err != nil {
			return err
		}
		err = s.write(ctx, func(tx *commandTx) (err error) {
			more, err = step(tx)
			return err
		})
	}
	return err
}

func (s *Store) Exempt(context.Context) (*roaring.Bitmap, error) { return read(s, (*commandTx).Exempt) }
