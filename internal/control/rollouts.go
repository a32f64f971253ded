package control

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

// SteerRollout pauses, resumes or aborts a command's rollout.
func (c *Control) SteerRollout(ctx context.Context, id string, action command.RolloutAction, by access.Actor) (*command.Record, error) {
	if err := c.checkHandler(ctx, id, by, "steering an emergency's rollout"); err != nil {
		return nil, err
	}
	if action == command.ResumeRollout {
		if err := c.checkResumer(ctx, id, by, "resuming"); err != nil {
			return nil, err
		}
	}
	return c.store.SteerRollout(ctx, id, action, time.Now())
}
