// Package reported is a node's copy of what the whole fleet last reported: the value and time of
// each field of each device, and when each was last seen. Package state fills it and saves it.
//
// Devices are kept in pages by number, and a page has a column for each field. So a test of one
// field reads nothing else, a rare field costs only the devices that have it, and no call holds
// up another for longer than one page takes.
package reported

import (
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

// A Fleet is safe for concurrent use. Its zero value is empty.
type Fleet struct {
	taking  sync.RWMutex // shared by calls of Take, and comes before any other lock
	watches []*Watch

	mu    sync.RWMutex
	pages []*page // only ever appended to

	touches touches
}

// A Field is the last value that a device reported under one name, and the time of that reading.
type Field struct {
	Name  string
	Value Value
	Time  time.Time
}

// Title returns the field's name without the escapes that it has in JSON.
func (f Field) Title() string { return reading.NameIn(f.Name) }

// Reading returns the field as a reading that has no other.
func (f Field) Reading() reading.Fields { return reading.Fields(`"` + f.Name + `":` + f.Value.JSON()) }

// A State is all that is kept of one device's readings. Both lists are in order of name.
type State struct {
	Fields  []Field
	Dropped []Drop
}

// Take merges readings, which may come in any order and more than once.
func (f *Fleet) Take(readings []reading.Reading, now time.Time) {
	f.taking.RLock()
	defer f.taking.RUnlock()
	horizon := reading.Horizon(now).UnixNano()
	for i := range readings {
		r := &readings[i]
		f.pageFor(r.Device).take(r, horizon, f.watches)
	}
}

// Erase forgets a device, and whatever is taken of it later.
func (f *Fleet) Erase(device fleet.DeviceNumber) { f.pageFor(device).erase(rowOf(device)) }

// Device returns one device's state. Its fields include those last reported as null.
func (f *Fleet) Device(device fleet.DeviceNumber) (s State) {
	p, row := f.pageFor(device), rowOf(device)
	p.mu.RLock()
	defer p.mu.RUnlock()
	s.Dropped = slices.Clone(p.dropped[row])
	for name, c := range p.columns {
		switch cell := c.find(row); {
		case cell == nil:
		case cell.code == droppedCode:
			s.Dropped = append(s.Dropped, Drop{name, ValueTooLarge})
		default:
			s.Fields = append(s.Fields, c.field(cell))
		}
	}
	slices.SortFunc(s.Fields, func(a, b Field) int { return strings.Compare(a.Name, b.Name) })
	slices.SortFunc(s.Dropped, func(a, b Drop) int { return strings.Compare(a.Field, b.Field) })
	return s
}

// Field returns one of a device's fields, if it has a value.
func (f *Fleet) Field(device fleet.DeviceNumber, name string) (Field, bool) {
	p := f.pageFor(device)
	p.mu.RLock()
	defer p.mu.RUnlock()
	if c := p.columns[name]; c != nil {
		if cell := c.find(rowOf(device)); cell != nil && cell.code.isValue() {
			return c.field(cell), true
		}
	}
	return Field{}, false
}

func (f *Fleet) allPages() []*page {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.pages
}

func (f *Fleet) pageFor(device fleet.DeviceNumber) *page {
	index := int(device / PageSize)
	if pages := f.allPages(); index < len(pages) {
		return pages[index]
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for index >= len(f.pages) {
		f.pages = append(f.pages, newPage(fleet.DeviceNumber(len(f.pages)*PageSize)))
	}
	return f.pages[index]
}

// locked yields each page under its read lock.
func (f *Fleet) locked() iter.Seq[*page] {
	return func(yield func(*page) bool) {
		visit := func(p *page) bool {
			p.mu.RLock()
			defer p.mu.RUnlock()
			return yield(p)
		}
		for _, p := range f.allPages() {
			if !visit(p) {
				return
			}
		}
	}
}
