package reported

import (
	"iter"
	"math/bits"
	"slices"
	"strings"
	"time"
)

// sharedTexts is how many of a column's texts are searched for one to share. A field
// with more, such as an address, has little to gain, and a search would slow every reading.
const sharedTexts = 32

// A rowSet has a bit for each row of a page.
type rowSet [PageSize / 64]uint64

func (s *rowSet) has(r row) bool { return s[r/64]&(1<<(r%64)) != 0 }
func (s *rowSet) flip(r row)     { s[r/64] ^= 1 << (r % 64) }

// before counts the members that are less than a row.
func (s *rowSet) before(r row) int {
	count := bits.OnesCount64(s[r/64] & (1<<(r%64) - 1))
	for _, word := range s[:r/64] {
		count += bits.OnesCount64(word)
	}
	return count
}

// A cell is one device's value of one field.
type cell struct {
	at   int64  // the reading's time, in Unix nanoseconds
	rank uint32 // orders the readings of one time
	code code
}

// A text is a value that no code holds, and the number of cells that have it.
type text struct {
	json  string
	cells int32
}

// A column is one field of the devices in a page.
type column struct {
	name  string
	rows  rowSet
	cells []cell // one for each of rows, in order
	texts []text
	free  []code // of texts that no cell has
}

func (c *column) find(r row) *cell {
	if !c.rows.has(r) {
		return nil
	}
	return &c.cells[c.rows.before(r)]
}

// insert adds a null cell for a row that has none.
func (c *column) insert(r row) *cell {
	if count := len(c.cells); count == cap(c.cells) { // append would overshoot a full page by a quarter
		c.cells = append(make([]cell, 0, min(2*count+1, PageSize)), c.cells...)
	}
	c.rows.flip(r)
	c.cells = slices.Insert(c.cells, c.rows.before(r), cell{})
	return c.find(r)
}

func (c *column) remove(r row) {
	i := c.rows.before(r)
	c.set(&c.cells[i], Value{})
	c.cells = slices.Delete(c.cells, i, i+1)
	c.rows.flip(r)
}

func (c *column) all() iter.Seq2[row, *cell] {
	return func(yield func(row, *cell) bool) {
		next := 0
		for i, word := range c.rows {
			for ; word != 0; word &= word - 1 {
				if !yield(row(i*64+bits.TrailingZeros64(word)), &c.cells[next]) {
					return
				}
				next++
			}
		}
	}
}

func (c *column) value(of code) Value {
	if of.isText() {
		return Value{textFlag, c.texts[of.place()].json}
	}
	return Value{code: of}
}

func (c *column) field(of *cell) Field {
	return Field{c.name, c.value(of.code), time.Unix(0, of.at).UTC()}
}

func (c *column) set(cell *cell, v Value) {
	if cell.code.isText() {
		old := &c.texts[cell.code.place()]
		if old.cells--; old.cells == 0 {
			old.json, c.free = "", append(c.free, cell.code)
		}
	}
	if cell.code = v.code; v.code.isText() {
		cell.code = c.placeText(v.json)
		c.texts[cell.code.place()].cells++
	}
}

func (c *column) placeText(json string) code {
	if i := slices.IndexFunc(c.texts[:min(len(c.texts), sharedTexts)], func(t text) bool { return t.json == json }); i >= 0 {
		return textFlag | code(i)
	}
	placed := textFlag | code(len(c.texts))
	if last := len(c.free) - 1; last >= 0 {
		placed, c.free = c.free[last], c.free[:last]
	} else {
		c.texts = append(c.texts, text{})
	}
	c.texts[placed.place()].json = strings.Clone(json) // or it would keep its whole reading alive
	return placed
}
