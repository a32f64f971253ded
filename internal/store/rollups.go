package store

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

// A RollupQuery selects one group's rollups by their start, oldest first. For
// the next page, ask again from the End of the last.
type RollupQuery struct {
	Scope    reading.Scope
	Name     string    // empty for the fleet
	From, To time.Time // To is left out; a zero time sets no bound
	Limit    int       // 0 sets none
}

// Rollups keeps the rollups of closed windows.
type Rollups interface {
	Rollups(ctx context.Context, query RollupQuery) ([]reading.Rollup, error)

	// RollupChanges returns the rollups saved after a revision, in that order, and
	// the latest revision. Only the last RollupFeedLength saves are remembered.
	RollupChanges(ctx context.Context, after fleet.Revision) ([]reading.Rollup, fleet.Revision, error)

	// WalkRollups yields every rollup and every part, in batches that SaveRollups takes.
	WalkRollups(ctx context.Context, yield func(RollupBatch) error) error

	// RollupParts returns a window's parts, in order of unit.
	RollupParts(ctx context.Context, start time.Time) ([]RollupPart, error)

	// SaveRollups adds or overwrites parts and rollups. A rollup of no devices is removed.
	SaveRollups(ctx context.Context, batch RollupBatch) error

	// PruneRollups forgets the parts and the rollups that start before these times.
	PruneRollups(ctx context.Context, partsBefore, rollupsBefore time.Time) error
}

// RollupFeedLength is how many saves a follower of RollupChanges may fall behind.
const RollupFeedLength = 1024

// A RollupPart is what one scale unit adds to one window's rollups. Parts are
// kept so that a late reading costs a scan of its own unit only.
type RollupPart struct {
	Unit    fleet.ScaleUnit
	Start   time.Time
	Rollups []reading.Rollup
}

// A RollupBatch is saved whole or not at all.
type RollupBatch struct {
	Parts   []RollupPart
	Rollups []reading.Rollup

	// Lease fences a housekeeper's save, in a store that several nodes share.
	Lease *fleet.Lease
}
