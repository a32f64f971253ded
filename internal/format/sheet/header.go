package sheet

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"
)

const (
	// headerSearch is how many filled rows may be the header, or titles above it.
	headerSearch = 100

	maxColumns    = 256
	maxTitleBytes = 1024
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
	name = titleKey(name)
	return slices.IndexFunc(cells, func(cell string) bool { return titleKey(cell) == name })
}

// titleKey is the same for all spellings of a title. One such as # has only its own.
func titleKey(title string) string {
	if len(title) > maxTitleBytes {
		return title
	}
	return cmp.Or(Fold(title), title)
}

// A header is the row of a grid that best fits a layout.
type header struct {
	Row
	grid  grid
	keyed bool // whether it has the layout's first column
	known int  // how many of the layout's columns it has
	width int  // without the first column, how many cells it has
}

func (h header) compare(other header) int {
	if h.keyed != other.keyed {
		if h.keyed {
			return 1
		}
		return -1
	}
	return cmp.Or(h.known-other.known, h.width-other.width)
}

// findHeader makes a guess if no row is keyed, so that a person can be asked what its columns are.
func (t *Table) findHeader(g grid, layout Layout) header {
	best := header{grid: g}
	searched := 0
	for row := range t.withinBudget(g.rows) {
		if row.Number == 0 && !best.keyed {
			return header{Row: row, width: maxColumns + 1} // the fault says more than any guess
		}
		if len(row.Cells) == 0 {
			continue
		}
		if h := t.fit(row, layout); h.compare(best) > 0 {
			best, best.grid = h, g
		}
		if searched++; searched == headerSearch {
			break
		}
	}
	return best
}

func (t *Table) fit(row Row, layout Layout) header {
	h := header{Row: row}
	h.Cells = slices.Clone(row.Cells[:min(len(row.Cells), maxColumns+1)])
	names := t.renamed(h.Cells)
	for i, name := range names {
		names[i] = titleKey(name)
	}
	for i, name := range layout.Columns {
		if slices.Contains(names, Fold(name)) {
			h.known++
			h.keyed = h.keyed || i == 0
		}
	}
	if !h.keyed {
		h.width = len(h.Cells)
	}
	return h
}

// renamed returns titles as the source's Mapping has them.
func (t *Table) renamed(titles []string) []string {
	names := slices.Clone(titles)
	for i, title := range titles {
		if name, mapped := t.mapping[titleKey(title)]; mapped {
			names[i] = name
		}
	}
	return names
}

func (t *Table) adopt(h header, layout Layout) {
	tooLong := slices.ContainsFunc(h.Cells, func(title string) bool { return len(title) > maxTitleBytes })
	if !tooLong {
		t.faults.Titles = h.Cells
	}
	switch {
	case h.err != nil && (h.keyed || h.Number == 0):
		t.Faultf(h.Number, "%v", h.err)
		return
	case len(h.lost) > 0 && h.keyed:
		t.Faultf(h.Number, "%s", h.lost[0].describe(h.Number, nil))
		return
	case !h.keyed:
		t.Faultf(0, "no column is named %s; %sbegin with a header row, such as %s", layout.Columns[0], layout.Advice, cmp.Or(layout.Example, strings.Join(layout.Columns, ",")))
		return
	case len(h.Cells) > maxColumns:
		t.Faultf(h.Number, "there are more than %d columns; remove some", maxColumns)
		return
	case tooLong:
		t.Faultf(h.Number, "a column's title is over %d bytes; shorten it", maxTitleBytes)
		return
	}
	t.grid, t.headerRow, t.Titles, t.Columns = h.grid, h.Number, h.Cells, t.renamed(h.Cells)
	for _, name := range layout.Columns {
		if first := t.Column(name); first >= 0 && indexOf(t.Columns[first+1:], name) >= 0 {
			t.Faultf(h.Number, "two columns are named %s; keep one", name)
		}
	}
}

// checkMapping refuses a slip in a title, which would leave its column as it was.
func (t *Table) checkMapping(mapping map[string]string) {
	for _, title := range slices.Sorted(maps.Keys(mapping)) {
		if titles := t.faults.Titles; titles != nil && indexOf(titles, title) < 0 {
			t.Faultf(t.headerRow, "no column is titled %.40q, so it cannot be read as %.40s; check its spelling", title, mapping[title])
		}
	}
}

// repeatsHeader finds the seam between files that were joined end to end.
func (t *Table) repeatsHeader(row Row) bool {
	return slices.EqualFunc(row.Cells, t.Titles, strings.EqualFold)
}
