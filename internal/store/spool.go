package store

import (
	"context"
	"errors"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// ErrSpoolFull refuses a batch that would take the spool past its limit.
var ErrSpoolFull = errors.New("the spool of readings is full")

// A SpooledBatch is some readings that wait for their scale unit's store.
type SpooledBatch struct {
	ID   int64 `json:"-"` // set by the store
	Unit fleet.ScaleUnit
	Data []byte // in the broker's own encoding
}

// Spool keeps readings in the main store while their own is down. It never holds up a command.
type Spool interface {
	// AddToSpool stores a batch, unless all units together would then have over limit bytes.
	AddToSpool(ctx context.Context, batch SpooledBatch, limit int64) error

	// SpoolSizes returns the bytes of each unit that has any.
	SpoolSizes(ctx context.Context) (map[fleet.ScaleUnit]int64, error)

	// OldestInSpool returns a unit's first batches, until they come to size bytes.
	OldestInSpool(ctx context.Context, unit fleet.ScaleUnit, size int) ([]SpooledBatch, error)

	// RemoveFromSpool removes those of a unit's batches that are still there.
	RemoveFromSpool(ctx context.Context, unit fleet.ScaleUnit, ids []int64) error
}
