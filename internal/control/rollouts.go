package control

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// SteerRollout pauses, resumes or aborts a command's rollout.
func (c *Control) SteerRollout(ctx context.Context, id string, action fleet.RolloutAction) (*fleet.Record, error) {
	return c.store.SteerRollout(ctx, id, action, time.Now())
}
