package commandtx

import (
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// SteerRollout pauses, resumes or aborts a command's rollout.
func SteerRollout(tx Tx, id string, action fleet.RolloutAction, now time.Time) (*fleet.Record, error) {
	record, err := tx.ByID(id)
	if err != nil {
		return nil, err
	}
	if record == nil {
		return nil, fleet.NoSuchCommand(id)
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

// takeEffect does what a command does in the store once it is released to some devices.
func takeEffect(tx Tx, record *fleet.Record, released *roaring.Bitmap, now time.Time) error {
	if record.Name != fleet.Restore {
		return nil
	}
	return withdrawSheds(tx, released, record.Seq, now)
}
