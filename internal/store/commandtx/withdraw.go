package commandtx

import (
	"math"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// Cancel withdraws a command from everyone.
func Cancel(tx Tx, id string, now time.Time) (*fleet.Record, error) {
	record, err := tx.ByID(id)
	switch {
	case err != nil:
		return nil, err
	case record == nil:
		return nil, fleet.NoSuchCommand(id)
	case record.Name == fleet.Cancel:
		return nil, fleet.Conflictf("a cancel cannot be withdrawn; send the original command again")
	case !record.Live():
		return record, nil
	}
	return record, withdraw(tx, record, record.Ledger.Audience(), now)
}

// SetExemptions records which of the changed devices are exempt, and withdraws
// the sheds of those that were not before.
func SetExemptions(tx Tx, changed, exempt *roaring.Bitmap, now time.Time) error {
	before, err := tx.Exempt()
	if err != nil {
		return err
	}
	after := roaring.Or(roaring.AndNot(before, changed), exempt)
	if after.Equals(before) {
		return nil
	}
	if err := tx.SaveExempt(after); err != nil {
		return err
	}
	return withdrawSheds(tx, roaring.AndNot(after, before), math.MaxUint64, now)
}

// withdrawSheds withdraws from some devices the sheds that were accepted before a seq.
func withdrawSheds(tx Tx, devices *roaring.Bitmap, before fleet.Seq, now time.Time) error {
	if devices.IsEmpty() {
		return nil
	}
	sheds, err := tx.LiveSheds(ifNarrow(devices))
	if err != nil {
		return err
	}
	for _, shed := range sheds {
		if shed.Seq >= before {
			continue
		}
		if err := withdraw(tx, shed, devices, now); err != nil {
			return err
		}
	}
	return nil
}

func withdraw(tx Tx, record *fleet.Record, devices *roaring.Bitmap, now time.Time) error {
	overdue := record.Expire(now) // what ran out first was not canceled
	recalls, changed := record.Withdraw(devices, now)
	if !changed {
		return nil
	}
	if err := announce(tx, record, now); err != nil {
		return err
	}
	return sendRecalls(tx, append(overdue, recalls...), now)
}

// announce stores a change that every node must hear of.
func announce(tx Tx, record *fleet.Record, now time.Time) (err error) {
	if record.Revision, err = tx.NextRevision(); err != nil {
		return err
	}
	record.Finish(now)
	return tx.Update(record)
}

func sendRecalls(tx Tx, recalls []fleet.Recall, now time.Time) error {
	for _, recall := range recalls {
		cancel := &fleet.Record{Command: recall.Command(now), Ledger: fleet.NewLedger(recall.Devices, roaring.New())}
		if err := insert(tx, cancel, now); err != nil {
			return err
		}
	}
	return nil
}
