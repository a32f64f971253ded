package commandrules

import (
	"cmp"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

// SteerRollout pauses, resumes or aborts a command's rollout.
func SteerRollout(tx Tx, id string, action command.RolloutAction, now time.Time) (*command.Record, error) {
	record, err := tx.ByID(id)
	if record == nil || err != nil {
		return nil, cmp.Or(err, command.NoSuchCommand(id))
	}
	recalls, err := record.SteerRollout(action, now)
	if err != nil {
		return nil, err
	}
	if err := announce(tx, record, now); err != nil {
		return nil, err
	}
	return record, sendRecalls(tx, recalls, now)
}

// Hold takes those of the commands that need it out of every mailbox.
func Hold(tx Tx, ids []string, now time.Time) error {
	return changeEach(tx, ids, now, (*command.Record).Hold)
}

// Release lets those of the commands that are on hold go on.
func Release(tx Tx, ids []string, now time.Time) error {
	return changeEach(tx, ids, now, (*command.Record).Release)
}

func changeEach(tx Tx, ids []string, now time.Time, change func(*command.Record, time.Time) bool) error {
	for _, id := range ids {
		record, err := tx.ByID(id)
		if err == nil && record != nil && change(record, now) {
			err = announce(tx, record, now)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
