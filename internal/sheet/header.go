package sheet

import (
	"slices"
	"strings"
	"unicode"
)

const (
	// headerSearch is how many filled rows may be the header, or titles above it.
	headerSearch = 100

	maxColumns = 256
)

// Fold reduces a column's name to its letters and digits, in lower case, so that
// "Rated (kW)" and "rated_kw" compare equal.
func Fold(name string) string { return strings.Join(Words(name), "") }

// Words splits a column's name into its words, in lower case.
func Words(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark)
	})
}

// Column returns the place of a column, however the file spells its name, or -1.
func (t *Table) Column(name string) int { return indexOf(t.Columns, name) }

// HeaderRow returns the number of the row that names the columns.
func (t *Table) HeaderRow() int { return t.headerRow }

func indexOf(cells []string, name string) int {
	name = Fold(name)
	return slices.IndexFunc(cells, func(cell string) bool { return len(cell) < 256 && Fold(cell) == name })
}

// A header is the row of a grid that best fits a layout.
type header struct {
	Row
	grid  grid
	known int // how many of the layout's columns it has; 0 without the first
}

func findHeader(g grid, layout Layout) header {
	best := header{grid: g}
	searched := 0
	for row := range g.rows {
		if len(row.Cells) == 0 {
			continue
		}
		if known := layout.countKnown(row.Cells); known > best.known {
			best.Row, best.known = row, known
		}
		if searched++; searched == headerSearch {
			break
		}
	}
	return best
}

func (l Layout) countKnown(cells []string) (known int) {
	cells = cells[:min(len(cells), maxColumns)]
	for _, name := range l.Columns {
		if indexOf(cells, name) >= 0 {
			known++
		} else if known == 0 {
			break
		}
	}
	return known
}

func (t *Table) adopt(h header, layout Layout) {
	switch {
	case h.known == 0:
		t.Faultf(0, "no column is named %s; begin with a header row, such as %s", layout.Columns[0], strings.Join(layout.Columns, ","))
		return
	case len(h.Cells) > maxColumns:
		t.Faultf(h.Number, "there are %d columns; the most is %d", len(h.Cells), maxColumns)
		return
	}
	t.grid, t.headerRow, t.Columns = h.grid, h.Number, h.Cells
	for _, name := range layout.Columns {
		if first := t.Column(name); first >= 0 && indexOf(t.Columns[first+1:], name) >= 0 {
			t.Faultf(h.Number, "two columns are named %s; keep one", name)
		}
	}
}

// repeatsHeader finds the seam between files that were joined end to end.
func (t *Table) repeatsHeader(row Row) bool {
	return slices.EqualFunc(row.Cells, t.Columns, strings.EqualFold)
}
