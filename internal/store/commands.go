package store

import (
	"context"
	"errors"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store/commandrules"
)

// AcceptCommand stores a command, along with all that it replaces or withdraws.
func (s *Store) AcceptCommand(ctx context.Context, submission commandrules.Submission) (*command.Record, error) {
	return s.writeInReserve(s.toAccept(ctx, submission), func(tx Tx) (*command.Record, error) {
		record, err := commandrules.Accept(tx, submission)
		if err == nil {
			AuditOf(ctx).Note("command", record.ID)
		}
		return record, err
	})
}

// CancelCommand withdraws a command from everyone. Doing so twice changes nothing.
func (s *Store) CancelCommand(ctx context.Context, id string, by access.Actor, now time.Time) (*command.Record, error) {
	return s.writeInReserve(s.toChange(ctx, id), func(tx Tx) (*command.Record, error) { return commandrules.Cancel(tx, id, by, now) })
}

// writeInReserve spares the first command that finds the disk full a refusal. It may run change twice.
func (s *Store) writeInReserve(ctx context.Context, change func(Tx) (*command.Record, error)) (*command.Record, error) {
	record, err := write(ctx, s, change)
	if errors.Is(err, ErrFull) && s.backend.SpendReserve(ctx) {
		return write(ctx, s, change)
	}
	return record, err
}

// SteerRollout pauses, resumes or aborts a command's rollout.
func (s *Store) SteerRollout(ctx context.Context, id string, action command.RolloutAction, now time.Time) (*command.Record, error) {
	return write(s.toChange(ctx, id), s, func(tx Tx) (*command.Record, error) { return commandrules.SteerRollout(tx, id, action, now) })
}

// OptOut frees one home's devices from a command that curtails, and from all else that would curtail them within a day.
func (s *Store) OptOut(ctx context.Context, id string, devices *roaring.Bitmap, now time.Time) error {
	return s.Write(ctx, func(tx Tx) error { return commandrules.OptOut(tx, id, devices, now) })
}

// Exempt returns the devices that commands pass over.
func (s *Store) Exempt(ctx context.Context) (*roaring.Bitmap, error) {
	return read(ctx, s, Reader.Exempt)
}

// Owed returns the exempt devices that may be owed a setting which a group imposed.
func (s *Store) Owed(ctx context.Context) (*roaring.Bitmap, error) { return read(ctx, s, Reader.Owed) }

// SettleOwed takes some off that list.
func (s *Store) SettleOwed(ctx context.Context, devices *roaring.Bitmap) error {
	return s.Write(ctx, func(tx Tx) error { return commandrules.SettleOwed(tx, devices, time.Now()) })
}

// RecordReceipts enters PUBACKs and replies, in order for each command. After an error, such
// as ErrFenced, those of some commands may be entered; entering them again does no harm.
// It returns the replies that name no command addressed to their device.
func (s *Store) RecordReceipts(ctx context.Context, receipts []command.Receipt, now time.Time) (strays []command.Receipt, err error) {
	batch := commandrules.NewReceipts(receipts)
	err = s.writeWhileMore(ctx, func(tx Tx) (bool, error) { return batch.Enter(tx, now) })
	return batch.Strays, err
}

// ExpireCommands closes the deliveries and commands whose time has run out, and takes the steps of rollouts that are due.
func (s *Store) ExpireCommands(ctx context.Context, now time.Time) error {
	// Looking first spares an idle server a transaction. The end of an emergency may be among the things due, so the look is urgent.
	due, err := read(Urgent(ctx), s, func(r Reader) ([]*command.Record, error) { return r.Due(now, 1) })
	if len(due) == 0 {
		return err
	}
	return s.writeWhileMore(ctx, func(tx Tx) (bool, error) { return commandrules.Expire(tx, now) })
}

// PruneCommands forgets the commands that finished before a time.
func (s *Store) PruneCommands(ctx context.Context, before time.Time) error {
	return s.writeWhileMore(ctx, func(tx Tx) (bool, error) { return tx.PruneCommands(before) })
}

func (tx Tx) NextSeq() (command.Seq, error) {
	counters, err := tx.Counters()
	if err != nil {
		return 0, err
	}
	counters.CommandSeq++
	return counters.CommandSeq, nil
}

// NextRevision numbers a change to a command that every node must hear of.
func (tx Tx) NextRevision() (fleet.Revision, error) {
	counters, err := tx.Counters()
	if err != nil {
		return 0, err
	}
	tx.Announce()
	counters.CommandRevision++
	return counters.CommandRevision, nil
}

// HoldBatch is the most commands to give to one call of HoldCommands or ReleaseCommands.
const HoldBatch = 64

// HoldCommands keeps a restored server's commands back. Like ReleaseCommands, it passes over those that need no change.
func (s *Store) HoldCommands(ctx context.Context, ids []string, now time.Time) error {
	return s.Write(ctx, func(tx Tx) error { return commandrules.Hold(tx, ids, now) })
}

func (s *Store) ReleaseCommands(ctx context.Context, ids []string, now time.Time) error {
	return s.Write(ctx, func(tx Tx) error { return commandrules.Release(tx, ids, now) })
}

// SkipSeqs makes the seqs of later commands higher than through.
func (s *Store) SkipSeqs(ctx context.Context, through command.Seq) error {
	return s.Write(ctx, func(tx Tx) error {
		counters, err := tx.Counters()
		if err == nil {
			counters.CommandSeq = max(counters.CommandSeq, through)
		}
		return err
	})
}
