package commandtx

import (
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// expireBatch is the most commands that one call to Expire settles.
const expireBatch = 256

// Expire settles commands that are due, advances their rollouts, and reports whether more may be due.
func Expire(tx Tx, now time.Time) (more bool, err error) {
	due, err := tx.Due(now, expireBatch)
	if err != nil {
		return false, err
	}
	for i, record := range due {
		if err := settle(tx, record, now); err != nil {
			return false, err
		}
		if record.Name == fleet.Restore && record.Rollout != nil {
			return i+1 < len(due) || len(due) == expireBatch, nil // it may have changed sheds in the rest of the batch
		}
	}
	return len(due) == expireBatch, nil
}

func settle(tx Tx, record *fleet.Record, now time.Time) error {
	if released, changed := record.AdvanceRollout(now); changed {
		if err := announce(tx, record, now); err != nil {
			return err
		}
		return takeEffect(tx, record, released, now)
	}
	recalls := record.Expire(now)
	record.Finish(now)
	// Nodes drop an expired command by their own clocks, so this is no news for the feed.
	if err := tx.Update(record); err != nil {
		return err
	}
	return sendRecalls(tx, recalls, now)
}
