package reported

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// maxNames bounds a list of fields.
const maxNames = 10_000

// Matching returns the devices whose value of a field passes a test. A null is no value.
// The test's verdicts are reused, and it must not call the Fleet.
func (f *Fleet) Matching(field string, test func(Value) bool) *roaring.Bitmap {
	type verdict struct {
		code   code
		passes bool
	}
	var numbers [4093]verdict // by a hash of the code
	var texts []bool
	return f.gather(func(p *page) (rows rowSet) {
		c := p.columns[field]
		if c == nil {
			return rows
		}
		texts = texts[:0]
		for _, t := range c.texts {
			texts = append(texts, t.cells > 0 && test(Value{textFlag, t.json}))
		}
		for r, cell := range c.all() {
			passes := false
			if cell.code.isText() {
				passes = texts[cell.code.place()]
			} else if cell.code.isValue() {
				known := &numbers[cell.code%code(len(numbers))]
				if known.code != cell.code {
					*known = verdict{cell.code, test(Value{code: cell.code})}
				}
				passes = known.passes
			}
			if passes {
				rows.flip(r)
			}
		}
		return rows
	})
}

// Having returns the devices that have a value of a field.
func (f *Fleet) Having(field string) *roaring.Bitmap {
	return f.Matching(field, func(Value) bool { return true })
}

func (f *Fleet) gather(pick func(*page) rowSet) *roaring.Bitmap {
	words := make([]uint64, 0, len(f.allPages())*len(rowSet{}))
	for p := range f.locked() {
		rows := pick(p)
		words = append(words, rows[:]...)
	}
	return roaring.FromDense(words, true)
}

// Knows reports whether any device has reported a field.
func (f *Fleet) Knows(field string) bool {
	for p := range f.locked() {
		if p.columns[field] != nil {
			return true
		}
	}
	return false
}

// Names returns the fields that devices have reported, those that most have first.
func (f *Fleet) Names() []string {
	devices := make(map[string]int)
	for p := range f.locked() {
		for name, c := range p.columns {
			// The names that single devices make up must not crowd out the rest.
			if count := len(c.cells); devices[name] > 0 || len(devices) < maxNames || count > 1 && len(devices) < 2*maxNames {
				devices[name] += count
			}
		}
	}
	names := slices.SortedFunc(maps.Keys(devices), func(a, b string) int {
		return cmp.Or(devices[b]-devices[a], strings.Compare(a, b))
	})
	return names[:min(len(names), maxNames)]
}

// Values yields each device that has a value of a field, in order. The loop may call the Fleet.
func (f *Fleet) Values(field string) iter.Seq2[fleet.DeviceNumber, Value] {
	return func(yield func(fleet.DeviceNumber, Value) bool) {
		var values [PageSize]Value
		for _, p := range f.allPages() {
			p.copyValues(field, &values)
			for r, v := range &values {
				if v.code.isValue() && !yield(p.first+fleet.DeviceNumber(r), v) {
					return
				}
			}
		}
	}
}

func (p *page) copyValues(field string, to *[PageSize]Value) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	clear(to[:])
	if c := p.columns[field]; c != nil {
		for r, cell := range c.all() {
			to[r] = c.value(cell.code)
		}
	}
}
