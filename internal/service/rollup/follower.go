package rollup

import (
	"context"
	"math"
	"time"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

const (
	feedPoll = 500 * time.Millisecond

	// unjoined is past every revision, so that the first poll learns the latest and publishes nothing.
	unjoined fleet.Revision = math.MaxInt64
)

// A follower publishes the neighborhood rollups that any node saves.
type follower struct {
	*attempts
	seen fleet.Revision
}

func (s *Service) newFollower() *follower { return &follower{s.newAttempts(), unjoined} }

func (f *follower) run(ctx context.Context) {
	for range background.Rounds(ctx, feedPoll, f.saved.Changed) {
		f.poll(ctx)
	}
}

func (f *follower) poll(ctx context.Context) {
	f.try(ctx, "publish rollups", func() error {
		rollups, latest, err := f.config.Store.RollupChanges(ctx, f.seen)
		if err != nil {
			return err
		}
		f.seen = latest
		for _, rollup := range rollups {
			if rollup.Scope == reading.NeighborhoodScope {
				f.config.Publish(rollup)
			}
		}
		return nil
	})
}
