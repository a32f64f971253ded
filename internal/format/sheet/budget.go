package sheet

import (
	"cmp"
	"errors"
	"math"
)

// A workbook is compressed, and may name one long text a million times. What it
// may grow to is ample for real ones, and keeps a small file small in memory.
const (
	leastWorkbookMemory = 256 << 20
	maxWorkbookGrowth   = 192
)

var (
	errTooLarge = errors.New("the file holds more than there is memory to take in at once; split it")
	errTooSlow  = errors.New("the file takes too long to read; split it, or save it as CSV")
)

// A budget is the memory and the time that a file has left.
type budget struct {
	memory int64
	done   <-chan struct{}
}

func newBudget(source Source) *budget {
	return &budget{cmp.Or(source.Memory, math.MaxInt64), source.Done}
}

func (b *budget) reserve(bytes int) error {
	if b.memory -= int64(bytes); b.memory < 0 {
		return errTooLarge
	}
	return nil
}

func (b *budget) expired() error {
	select {
	case <-b.done:
		return errTooSlow
	default:
		return nil
	}
}

// Reserve counts memory that the caller will need for a row. Once that is too much, the table has a fault and its rows end.
func (t *Table) Reserve(bytes int) { _ = t.budget.reserve(bytes) } // filledRows enters the fault
