// Package series keeps readings as time series, on whichever store holds the bytes.
//
// A batch is appended to its scale unit's log as it is. Sealing later sorts the
// log into blocks, each of one band of devices and one hour, and folds the
// blocks of a finished day into one for each band. The package owns the
// encodings, the order of readings and the removal of repeats; a store supplies
// a Unit, which only keeps and finds the pieces.
package series

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

// Store implements store.Readings and store.ReadingUpkeep.
type Store struct {
	unit func(fleet.ScaleUnit) Unit
}

var (
	_ store.Readings      = (*Store)(nil)
	_ store.ReadingUpkeep = (*Store)(nil)
)

// New returns a Store that finds each scale unit's storage with unit.
func New(unit func(fleet.ScaleUnit) Unit) *Store { return &Store{unit} }

// A Unit is one scale unit's storage. Each method is atomic, and reads one snapshot.
type Unit interface {
	// Append adds an entry to the log, and a mark.
	Append(ctx context.Context, entry Entry, mark []byte) error

	// Backlog returns the number of readings in the log, and the earliest Arrived.
	Backlog(ctx context.Context) (readings int, oldest time.Time, err error)

	// Log returns the entries that overlap an extent, oldest first. It stops once
	// they hold limit readings.
	Log(ctx context.Context, extent Extent, limit int) (Head, []Entry, error)

	// LogFrom returns the entries from a position on, oldest first, and the next
	// position: one that no entry committed later lies before. The first is 0.
	LogFrom(ctx context.Context, position int64) (_ Head, _ []Entry, next int64, _ error)

	// Blocks returns the blocks that overlap an extent, in any order.
	Blocks(ctx context.Context, extent Extent) (Head, []Block, error)

	// Rewrite applies a change, or fails with store.ErrStale unless the stored
	// version is one below that of the change's head.
	Rewrite(ctx context.Context, change Change) error

	// Marks returns every mark by its id.
	Marks(ctx context.Context) (map[int64][]byte, error)

	// ReplaceMarks removes marks, and adds one unless it is nil.
	ReplaceMarks(ctx context.Context, ids []int64, mark []byte) error
}

// A Head describes a unit's blocks. A new unit has the zero value.
type Head struct {
	Version int64 // rises with each change
	Seals   int64 // rises with each change that moves readings out of the log
	Catalog []byte
}

// An Entry is one appended batch.
type Entry struct {
	ID int64 // set by the store
	Extent
	Count   int
	Arrived time.Time
	Data    []byte
}

// WholeDay is the Hour of a block that has been folded.
const WholeDay = 24

// A Block holds sorted readings of one band, in one hour or one day.
type Block struct {
	ID          int64
	Day         Day
	Hour        uint8
	Band        Band
	First, Last int64 // Unix nanoseconds
	Data        []byte
}

// Extent returns what the block covers.
func (b Block) Extent() Extent { return Extent{b.Band, b.Band, b.First, b.Last} }

// A Change moves readings between the log and blocks, or drops them.
type Change struct {
	Head    Head
	Sealed  []int64 // the log entries to remove, which Log returned for Everything
	Removed []Block
	Added   []Block
	Dropped []Day // with all their blocks
}
