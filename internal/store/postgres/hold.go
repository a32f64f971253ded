package postgres

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store/commandtx"
)

func (s *Store) HoldCommands(ctx context.Context, ids []string, now time.Time) error {
	return s.write(ctx, func(tx *commandTx) error { return commandtx.Hold(tx, ids, now) })
}

func (s *Store) ReleaseCommands(ctx context.Context, ids []string, now time.Time) error {
	return s.write(ctx, func(tx *commandTx) error { return commandtx.Release(tx, ids, now) })
}

func (s *Store) SkipSeqs(ctx context.Context, through command.Seq) error {
	return s.write(ctx, func(tx *commandTx) error {
		err := tx.readCounters()
		tx.counters.commandSeq = max(tx.counters.commandSeq, through)
		return err
	})
}
