package store

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/store/table"
)

// A ClockMark is the time by which retention last went.
type ClockMark struct {
	At time.Time `json:"at"`

	// Doubted is for how long the server has run with its own clock far ahead of that.
	Doubted time.Duration `json:"doubted"`
}

// Clock has one ClockMark. After a move it is found again from the audit log and the readings.
var Clock = table.Declare(&Tables, table.Layout{Name: "clock", Value: "mark", Transient: true},
	func(*ClockMark) table.Columns { return table.Columns{} })

// ClockMark is zero until one is saved.
func (s *Store) ClockMark(ctx context.Context) (ClockMark, error) {
	return Clock.Get(s.Reader(ctx), nil, nil)
}

func (s *Store) SaveClockMark(ctx context.Context, mark ClockMark) error {
	return s.Apply(ctx, Clock.Put(mark))
}
