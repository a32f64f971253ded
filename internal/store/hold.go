package store

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store/commandrules"
)

// HoldBatch is the most commands to give to one call of HoldCommands or ReleaseCommands.
const HoldBatch = 64

// HoldCommands keeps a restored server's commands back. Like ReleaseCommands, it passes over those that need no change.
func (s *Store) HoldCommands(ctx context.Context, ids []string, now time.Time) error {
	return s.Write(ctx, func(tx Tx) error { return commandrules.Hold(tx, ids, now) })
}

func (s *Store) ReleaseCommands(ctx context.Context, ids []string, now time.Time) error {
	return s.Write(ctx, func(tx Tx) error { return commandrules.Release(tx, ids, now) })
}

// SkipSeqs makes the seqs of later commands higher than through.
func (s *Store) SkipSeqs(ctx context.Context, through command.Seq) error {
	return s.Write(ctx, func(tx Tx) error {
		counters, err := tx.Counters()
		if err == nil {
			counters.CommandSeq = max(counters.CommandSeq, through)
		}
		return err
	})
}
