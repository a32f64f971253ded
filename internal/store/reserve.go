package store

import (
	"context"
	"fmt"

	"github.com/kingfleet/kingfleet/internal/fleet"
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
