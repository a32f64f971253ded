// Package sheet reads tables as people save them, in CSV, TSV or XLSX, and
// writes tables that a spreadsheet opens safely. It finds the header and tidies
// the cells; what the columns mean is left to the caller.
package sheet

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"unicode"
)

const (
	// MaxFileBytes bounds a file.
	MaxFileBytes = 1 << 30

	// Ignored is the name of a column that is not read. Its cells are empty, and have no faults.
	Ignored = "-"
)

// A Source is a file to read. Its content, not its name, tells its format.
type Source struct {
	Name    string // for messages
	Content io.Reader

	// Encoding is a label such as "windows-1252". UTF-8 and text with a byte-order mark need none.
	Encoding string

	// Mapping gives columns other names than their titles.
	Mapping map[string]string

	// Memory, unless it is 0, bounds the bytes of the file and of what the caller says that it will Hold.
	Memory int64

	// Done ends the reading with a fault, if it is closed.
	Done <-chan struct{}
}

// A Layout is what the caller expects of a table.
type Layout struct {
	// Columns are the names by which the header is known. The first must be present.
	Columns []string
	MaxRows int

	// For a file without the first column: what else to do, and a header that would serve if all the Columns would not.
	Advice, Example string
}

// A Table is a header and the rows below it.
type Table struct {
	// Titles are the header's cells, up to the last one that is filled. Columns are the same after the Mapping.
	Titles, Columns []string

	// Notes tell a person what was left out.
	Notes []string

	grid         grid
	budget       *budget
	mapping      map[string]string // by titleKey
	headerRow    int
	maxRows      int
	faults       FileError
	decimalMarks map[int]byte // by column, once one of its numbers has needed it
}

// A Row has a cell for each of its table's columns.
type Row struct {
	Number int // as an editor or a spreadsheet shows it; 0 for a fault that ends the rows
	Cells  []string

	stored []string // a workbook's values before their number formats, if it has any
	lost   []lostCell
	hidden bool
	err    error
}

// A grid is the cells of one text file or one worksheet.
type grid struct {
	rows        iter.Seq[Row] // starts over at each use
	mostRows    int           // an upper bound, or 0 if none comes cheaply
	decimalMark byte          // the one that such a file usually has
}

// Open reads a file as far as its header. A fault in the file is a *FileError.
func Open(source Source, layout Layout) (*Table, error) {
	t := &Table{
		maxRows: layout.MaxRows, budget: newBudget(source), faults: FileError{Name: source.Name},
		mapping: make(map[string]string), decimalMarks: make(map[int]byte),
	}
	for title, name := range source.Mapping {
		t.mapping[titleKey(title)] = name
	}
	if err := t.open(source, layout); err != nil {
		return nil, fmt.Errorf("read %s: %w", source.Name, err)
	}
	t.checkMapping(source.Mapping)
	if t.Err() == nil && t.grid.mostRows > t.maxRows {
		// Counting is quick, and spares the caller millions of rows.
		for range t.filledRows() { //nolint:revive // the walk itself enters the fault
		}
	}
	if err := t.Err(); err != nil {
		return nil, err
	}
	return t, nil
}

// open returns only the errors of the source's reader.
func (t *Table) open(source Source, layout Layout) error {
	file := bufio.NewReader(source.Content)
	start, err := file.Peek(len(zipSignature))
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case bytes.Equal(start, oldExcelSignature):
		t.Faultf(0, "this is an XLS file, or a workbook with a password; save it as XLSX or CSV, with no password")
		return nil
	case !bytes.Equal(start, zipSignature):
		return t.openText(file, source.Encoding, layout)
	}
	content, err := t.load(file)
	if content != nil {
		t.openWorkbook(content, layout)
	}
	return err
}

// load returns nil, and enters a fault, for a file that is too large.
func (t *Table) load(file io.Reader) ([]byte, error) {
	most := max(0, min(MaxFileBytes, t.budget.memory/2)) // ReadAll ends with a copy
	content, err := io.ReadAll(io.LimitReader(file, most+1))
	switch {
	case err != nil:
		return nil, err
	case len(content) > MaxFileBytes:
		t.Faultf(0, "the file is over 1 GiB; split it")
	case int64(len(content)) > most:
		t.Faultf(0, "%v", errTooLarge)
	default:
		return content, t.budget.reserve(len(content))
	}
	return nil, nil
}

// Rows yields the rows that hold data. It enters a fault for each that it
// cannot read, and ends early once the table has all the faults that it keeps.
func (t *Table) Rows() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		noted := false
		for row := range t.filledRows() {
			if row.hidden && !noted {
				noted = true
				t.Notef("hidden rows, such as row %d, were read too; to leave them out, delete them", row.Number)
			}
			switch {
			case t.faults.Truncated:
				return
			case row.err != nil:
				t.Faultf(row.Number, "%v", row.err)
			case len(row.lost) > 0:
				t.Faultf(row.Number, "%s", row.lost[0].describe(row.Number, t.Titles))
			case len(row.Cells) > len(t.Columns):
				t.Faultf(row.Number, "%.40q is past the header's last column; name that column, or put quotes around a cell that holds the separator", row.Cells[len(row.Cells)-1])
			case slices.ContainsFunc(row.Cells, isFormulaError):
				column := slices.IndexFunc(row.Cells, isFormulaError)
				t.Faultf(row.Number, "%s is %s, from a formula that failed; give a value, or empty the cell", t.Columns[column], row.Cells[column])
			default:
				row.Cells = append(row.Cells, make([]string, len(t.Columns)-len(row.Cells))...)
				if !yield(row) {
					return
				}
			}
		}
	}
}

// filledRows yields the rows below the header that are not empty, up to the limit.
func (t *Table) filledRows() iter.Seq[Row] {
	return func(yield func(Row) bool) {
		count := 0
		for row := range t.withinBudget(t.grid.rows) {
			if row.Number > 0 && row.Number <= t.headerRow || row.err == nil && t.repeatsHeader(row) {
				continue
			}
			if t.dropIgnored(&row); len(row.Cells)+len(row.lost) == 0 && row.err == nil {
				continue
			}
			if count++; count > t.maxRows {
				t.Faultf(0, "there are more than %d rows; split the file", t.maxRows)
				return
			}
			if !yield(row) {
				return
			}
		}
	}
}

// withinBudget ends rows with a fault once memory or time has run out.
func (t *Table) withinBudget(rows iter.Seq[Row]) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		for row := range rows {
			if err := cmp.Or(t.budget.reserve(0), t.budget.expired()); err != nil {
				yield(Row{err: err})
				return
			}
			if !yield(row) {
				return
			}
		}
	}
}

func (t *Table) dropIgnored(row *Row) {
	ignored := func(column int) bool { return column < len(t.Columns) && t.Columns[column] == Ignored }
	row.lost = slices.DeleteFunc(row.lost, func(c lostCell) bool { return ignored(c.column) })
	for column := range row.Cells {
		if ignored(column) {
			row.Cells[column] = ""
		}
	}
	for len(row.Cells) > 0 && row.Cells[len(row.Cells)-1] == "" {
		row.Cells = row.Cells[:len(row.Cells)-1]
	}
}

func textBytes(cells []string) (size int) {
	for _, cell := range cells {
		size += len(cell)
	}
	return size
}

// tidy trims each cell, and drops the empty ones at the end.
func tidy(cells []string) []string {
	filled := 0
	for i, cell := range cells {
		if cells[i] = strings.TrimFunc(cell, isBlank); cells[i] != "" {
			filled = i + 1
		}
	}
	return cells[:filled]
}

// Keeps reports whether a cell that holds text is read as exactly that.
func Keeps(text string) bool { return strings.TrimFunc(text, isBlank) == text && !isFormulaError(text) }

// isBlank includes the invisible characters that come along with pasted text.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' }

func isFormulaError(cell string) bool {
	switch cell {
	case "#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!":
		return true
	}
	return strings.HasPrefix(cell, "####") && strings.Trim(cell, "#") == "" // as shown in too narrow a column
}
