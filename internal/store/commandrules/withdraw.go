package commandrules

import (
	"cmp"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

// Cancel withdraws a command from everyone.
func Cancel(tx Tx, id string, now time.Time) (*command.Record, error) {
	record, err := tx.ByID(id)
	switch {
	case record == nil || err != nil:
		return nil, cmp.Or(err, command.NoSuchCommand(id))
	case record.Cancels():
		return nil, fleet.Conflictf("a cancel cannot be withdrawn; send the original command again")
	case !record.Live():
		return record, nil
	}
	return record, withdraw(tx, record, record.Ledger.Audience(), now, record.Return())
}

// CancelFor withdraws a command from some of its audience, if it is still live. Those that are relieved
// are sent something that takes its place, so they do not wait out its return.
func CancelFor(tx Tx, id string, devices, relieved *roaring.Bitmap, now time.Time) error {
	record, err := tx.ByID(id)
	if err != nil || record == nil || !record.Live() {
		return err
	}
	if err := withdraw(tx, record, roaring.And(devices, relieved), now, 0); err != nil {
		return err
	}
	return withdraw(tx, record, devices, now, record.Return())
}

// withdraw cancels a command for some devices, which then resume within a time.
func withdraw(tx Tx, record *command.Record, devices *roaring.Bitmap, now time.Time, within time.Duration) error {
	overdue := record.Expire(now) // what ran out first was not canceled
	recalls, changed := record.WithdrawWithin(devices, now, within)
	if !changed && len(overdue) == 0 {
		return nil
	}
	if err := announce(tx, record, now); err != nil {
		return err
	}
	return sendRecalls(tx, append(overdue, recalls...), now)
}

// announce stores a change that every node must hear of.
func announce(tx Tx, record *command.Record, now time.Time) (err error) {
	if record.Revision, err = tx.NextRevision(); err != nil {
		return err
	}
	record.Finish(now)
	return tx.Update(record)
}

func sendRecalls(tx Tx, recalls []command.Recall, now time.Time) error {
	for _, recall := range recalls {
		if err := issue(tx, recall.Command(now), recall.Devices); err != nil {
			return err
		}
	}
	return nil
}

// issue stores one of the server's own commands, which only free devices, unless there are none to send it to.
func issue(tx Tx, cmd command.Command, devices *roaring.Bitmap) error {
	if devices.IsEmpty() {
		return nil
	}
	return insert(tx, &command.Record{Command: cmd, Ledger: command.NewLedger(devices, roaring.New())}, cmd.CreatedAt)
}
