package store

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

// HoldBatch is the most commands to give to one call of Holds.
const HoldBatch = 64

// Holds keeps a restored server's commands back. It passes over those that need no change.
type Holds interface {
	HoldCommands(ctx context.Context, ids []string, now time.Time) error
	ReleaseCommands(ctx context.Context, ids []string, now time.Time) error

	// SkipSeqs makes the seqs of later commands higher than through.
	SkipSeqs(ctx context.Context, through command.Seq) error
}
