package scheduler

import (
	"context"
	"encoding/json"
	"time"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

const replyPoll = 100 * time.Millisecond

// command is an attempt at a fixed command. Once that is sent, a retry only waits again.
func (x *execution) command(ctx context.Context) (json.RawMessage, error) {
	fixed, run := x.spec.Command, x.snapshot()
	if len(run.Commands) == 0 {
		if _, err := x.send(ctx, run.ID, fixed.Request); err != nil {
			return nil, err
		}
	}
	if fixed.Wait == 0 {
		return nil, nil
	}
	counts, err := x.awaitReplies(ctx, x.snapshot().Commands[0].ID, time.Duration(fixed.Wait))
	if err != nil {
		return nil, err
	}
	result, err := json.Marshal(counts)
	if err != nil {
		return nil, err
	}
	return result, fixed.Judge(counts)
}

// awaitReplies fails only if the store is still failing when the wait is over.
func (x *execution) awaitReplies(ctx context.Context, id string, wait time.Duration) (command.Counts, error) {
	defer x.waits.begin()()
	for deadline := time.Now().Add(wait); ; {
		counts, err := x.counts(ctx, id)
		left := time.Until(deadline)
		if err == nil && counts.Pending() == 0 || left <= 0 {
			return counts, err
		}
		if !background.Sleep(ctx, min(replyPoll, left), nil) {
			return nil, ctx.Err()
		}
	}
}

func (s *Scheduler) counts(ctx context.Context, commandID string) (command.Counts, error) {
	record, err := s.config.Store.Command(ctx, commandID)
	if err != nil {
		return nil, err
	}
	return record.Ledger.Counts(), nil
}
