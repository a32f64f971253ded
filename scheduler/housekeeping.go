package scheduler

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet"
)

const pruneInterval = time.Minute

// housekeeping repeats work that is needed once in a cluster, while this node is the one to do it.
func (s *Scheduler) housekeeping(what string, interval time.Duration, work func(context.Context, fleet.Lease) error) func(context.Context) {
	return func(ctx context.Context) {
		failures := s.logFailures(what)
		for range background.Rounds(ctx, interval, s.config.Slots.Changed) {
			if lease, ok := s.config.Slots.Lease(fleet.HousekeepingSlot); ok {
				failures.Note(ctx, work(ctx, lease))
			}
		}
	}
}

func (s *Scheduler) prune(ctx context.Context, _ fleet.Lease) error {
	return s.config.Services.Jobs.Prune(ctx, s.config.Services.Retention.Now().Add(-s.config.RunRetention))
}

func (s *Scheduler) logFailures(what string) *background.FailureLog {
	return &background.FailureLog{
		Failed:    func(err error) { s.config.Log.Warn("cannot "+what+"; trying until it works", "error", err) },
		Recovered: func() { s.config.Log.Info("can " + what + " again") },
	}
}
