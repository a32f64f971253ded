package store

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

// ErrReserved refuses bulk data, for which there is no more room. It is an ErrFull.
var ErrReserved = fmt.Errorf("%w, but for a reserve for commands", ErrFull)

// A Reserve is room on a store's disk that is kept for commands and their replies.
type Reserve interface {
	// Keep replenishes it, and returns ErrFull while not even a command can be stored. One goroutine calls it often.
	Keep(ctx context.Context) error

	// Room and RoomForReadings return ErrReserved while bulk data must wait.
	Room() error
	RoomForReadings(unit fleet.ScaleUnit) error
}

// Spare has the store refuse the writes of bulk data that would eat into a reserve. Call it before the store is shared.
func (s *Store) Spare(reserve Reserve) { s.room = reserve.Room }

func (s *Store) StageImport(ctx context.Context, devices []device.Device, now time.Time, staged func(int)) (ImportID, error) {
	if err := s.room(); err != nil {
		return 0, err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	id, err := s.Backend.StageImport(ctx, devices, now, func(done int) {
		if err := s.room(); err != nil {
			stop(err)
		}
		staged(done)
	})
	if err != nil {
		return 0, cmp.Or(context.Cause(ctx), err)
	}
	return id, nil
}

func (s *Store) SaveAllowEntries(ctx context.Context, entries []device.AllowEntry) error {
	if err := s.room(); err != nil {
		return err
	}
	return s.Backend.SaveAllowEntries(ctx, entries)
}

func (s *Store) AddToSpool(ctx context.Context, batch SpooledBatch, limit int64) error {
	if err := s.room(); err != nil {
		return err
	}
	return s.Backend.AddToSpool(ctx, batch, limit)
}
