package store

import (
	"context"
	"time"
)

// A ClockMark is the time by which retention last went.
type ClockMark struct {
	At time.Time `json:"at"`

	// Doubted is for how long the server has run with its own clock far ahead of that.
	Doubted time.Duration `json:"doubted"`
}

// Clock keeps one ClockMark, which is zero until it is saved.
type Clock interface {
	ClockMark(ctx context.Context) (ClockMark, error)
	SaveClockMark(ctx context.Context, mark ClockMark) error
}
