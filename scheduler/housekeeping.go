package scheduler

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

const pruneInterval = time.Minute

// housekeeping repeats work that is needed once in a cluster, while this node is the one to do it.
func (s *Scheduler) housekeeping(what string, interval time.Duration, work func(context.Context, fleet.Lease) error) func(context.Context) {
	return func(ctx context.Context) {
		trouble := trouble{log: s.config.Log, what: what}
		for tick := time.Tick(interval); ; {
			slotsChanged := s.config.Slots.Changed()
			if lease, ok := s.config.Slots.Lease(fleet.HousekeepingSlot); ok {
				trouble.note(ctx, work(ctx, lease))
			}
			select {
			case <-tick:
			case <-slotsChanged:
			case <-ctx.Done():
				return
			}
		}
	}
}

func (s *Scheduler) prune(ctx context.Context, _ fleet.Lease) error {
	oldest := s.config.RetentionClock().Add(-s.config.RunRetention)
	return errors.Join(
		s.config.Store.PruneInstances(ctx, time.Now()),
		s.config.Store.PruneAlerts(ctx, oldest),
		s.config.Store.PruneRuns(ctx, oldest),
	)
}

// A trouble logs the start and the end of a spell of failures, rather than each one.
type trouble struct {
	log     *slog.Logger
	what    string
	failing bool
}

func (t *trouble) note(ctx context.Context, err error) {
	switch {
	case ctx.Err() != nil:
	case err != nil && !t.failing:
		t.log.Warn("cannot "+t.what+"; trying until it works", "error", err)
	case err == nil && t.failing:
		t.log.Info("can " + t.what + " again")
	}
	t.failing = err != nil
}
