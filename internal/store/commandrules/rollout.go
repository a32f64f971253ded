package commandrules

import (
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

// SteerRollout pauses, resumes or aborts a command's rollout.
func SteerRollout(tx Tx, id string, action command.RolloutAction, now time.Time) (*command.Record, error) {
	record, err := tx.ByID(id)
	if err != nil {
		return nil, err
	}
	if record == nil {
		return nil, command.NoSuchCommand(id)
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
