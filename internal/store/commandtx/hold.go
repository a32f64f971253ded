package commandtx

import (
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// Hold takes those of the commands that need it out of every mailbox.
func Hold(tx Tx, ids []string, now time.Time) error {
	return changeEach(tx, ids, now, (*fleet.Record).Hold)
}

// Release lets those of the commands that are on hold go on.
func Release(tx Tx, ids []string, now time.Time) error {
	return changeEach(tx, ids, now, (*fleet.Record).Release)
}

func changeEach(tx Tx, ids []string, now time.Time, change func(*fleet.Record, time.Time) bool) error {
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
