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

// AddToSpool keeps a batch in the main store while its own is down, unless
// all units together would then have over limit bytes. It never delays a command.
func (s *Store) AddToSpool(ctx context.Context, batch SpooledBatch, limit int64) error {
	if err := s.room(); err != nil {
		return err
	}
	return s.backend.AppendSpool(ctx, batch, limit)
}
