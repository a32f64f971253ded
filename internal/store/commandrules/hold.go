package commandrules

import (
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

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
