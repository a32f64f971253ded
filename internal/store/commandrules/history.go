package commandrules

import (
	"iter"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

const (
	// historyPage bounds the commands that are in memory at once. A wide one may take a megabyte.
	historyPage = 64

	// MaxNear is the most devices whose commands are looked up one by one. For more, all commands are read.
	MaxNear = 1024
)

// History is what the guard reads, inside a transaction or ahead of one.
type History interface {
	ByTrait(query command.TraitQuery) ([]*command.Record, error)

	// Online returns the devices that are connected, as their nodes last said.
	Online() (*roaring.Bitmap, error)
}

// Near lists devices for a query, unless they are too many.
func Near(devices *roaring.Bitmap) []fleet.DeviceNumber {
	if devices == nil || devices.GetCardinality() > MaxNear {
		return nil
	}
	return devices.ToArray()
}

// Search yields all that a query selects, a page at a time. It ends early if it sets *failed.
func Search(h History, query command.TraitQuery, failed *error) iter.Seq[*command.Record] {
	query.Limit = historyPage
	return func(yield func(*command.Record) bool) {
		for {
			page, err := h.ByTrait(query)
			if err != nil {
				*failed = err
				return
			}
			for _, record := range page {
				if query.Below = record.Place(); !yield(record) {
					return
				}
			}
			if len(page) < query.Limit {
				return
			}
		}
	}
}
