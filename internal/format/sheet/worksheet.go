package sheet

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

var errRowOrder = errors.New("its rows are out of order")

// A lostCell is one whose value the workbook does not hold.
type lostCell struct {
	column int
	reason string
}

func (c lostCell) describe(row int, titles []string) string {
	name, _ := excelize.CoordinatesToCellName(c.column+1, row) // a cell off the grid goes by its row alone
	if c.column < len(titles) && titles[c.column] != "" {
		name += fmt.Sprintf(" (%.40s)", titles[c.column])
	}
	return fmt.Sprintf("cell %s %s", name, c.reason)
}

func (b *book) grid(name, part string) grid {
	merges, mergeErr := b.mergesOf(part)
	return grid{decimalMark: '.', rows: func(yield func(Row) bool) {
		err := mergeErr
		if err == nil {
			err = b.scan(part, func(s *scanner) error { return b.readRows(s, merges, yield) })
		}
		if err != nil && !errors.Is(err, errTooLarge) && !errors.Is(err, errTooSlow) {
			err = fmt.Errorf("worksheet %.40q cannot be read (%.200w); save it as CSV", name, err)
		}
		if err != nil {
			yield(Row{err: err}) // of no row
		}
	}}
}

func (b *book) readRows(s *scanner, merges []merge, yield func(Row) bool) error {
	spans := mergeFiller{ahead: merges}
	room := MaxFileBytes // a shared string counts each time that it is used
	for previous := 0; s.nextStart(); {
		if s.name != "row" {
			continue
		}
		number, _ := strconv.Atoi(s.attribute("r")) // it may be left out
		row := Row{Number: cmp.Or(number, previous+1), hidden: s.flag("hidden")}
		if row.Number <= previous {
			return errRowOrder
		}
		previous = row.Number
		size, err := b.readCells(s, &row)
		if err != nil {
			return err
		}
		spans.fill(&row)
		if size = max(size, textBytes(row.Cells)); size > maxRowBytes {
			row = Row{Number: row.Number, err: errLongRow}
		}
		if room -= size; room < 0 {
			return errTooLarge
		}
		if !yield(row) {
			return nil
		}
	}
	return nil
}

// readCells returns how much text it has seen. It puts all that is too far right in one last column.
func (b *book) readCells(s *scanner, row *Row) (size int, err error) {
	for depth, column := s.depth, -1; s.nextWithin(depth); {
		if s.name != "c" {
			continue
		}
		column++
		if name := s.attribute("r"); name != "" {
			if column, _, err = excelize.CellNameToCoordinates(name); err != nil {
				return 0, err
			}
			column--
		}
		value, err := b.valueOf(readCell(s))
		if size += len(value.shown); err != nil || size > maxRowBytes {
			return size, cmp.Or(err, s.err)
		}
		if value.lost != "" && len(row.lost) <= maxColumns {
			row.lost = append(row.lost, lostCell{column, value.lost})
		}
		row.Cells = put(row.Cells, min(column, maxColumns), strings.TrimFunc(value.shown, isBlank))
		if value.full != value.shown {
			row.stored = put(row.stored, min(column, maxColumns), value.full)
		}
	}
	return size, s.err
}

func put(cells []string, column int, text string) []string {
	if text != "" {
		cells = append(cells, make([]string, max(0, column+1-len(cells)))...)
		cells[column] = text
	}
	return cells
}

// A storedCell is a c element (ECMA-376 §18.3.1.4).
type storedCell struct {
	kind, value       string
	style             int
	hasValue, formula bool
}

func readCell(s *scanner) storedCell {
	c := storedCell{kind: s.attribute("t")}
	if style := s.attribute("s"); style != "" {
		c.style, _ = strconv.Atoi(style) // any other is General
	}
	for depth := s.depth; s.nextWithin(depth); {
		switch s.name {
		case "f":
			c.formula = true
		case "v":
			c.value, c.hasValue = unescape(string(s.appendText(nil))), true
		case "is":
			c.kind, c.value, c.hasValue = "str", s.richText(), true
		}
	}
	return c
}

type cellValue struct {
	shown string
	full  string // of a number, before its format
	lost  string // why there is no value to be had
}

func (b *book) valueOf(c storedCell) (v cellValue, err error) {
	switch {
	case c.formula && (!c.hasValue || c.value == "" && c.kind != "str" || c.value == "0" && c.kind == "" && b.uncalculated):
		v.lost = "is a formula with no saved value; open the workbook in a spreadsheet and save it again, or enter the value"
	case c.value == "":
	case c.kind == "e" && !isFormulaError(c.value):
		v.lost = fmt.Sprintf("is %.20s, from a formula that failed; give a value, or empty the cell", c.value)
	case c.kind == "b":
		v.shown = strings.ToUpper(strconv.FormatBool(c.value == "1" || c.value == "true"))
	case c.kind == "s":
		if v.shown, err = b.strings.at(c.value); err == nil {
			v.shown, err = b.formats.text(v.shown, c.style)
		}
	case c.kind == "" || c.kind == "n":
		switch number, err := strconv.ParseFloat(strings.TrimSpace(c.value), 64); {
		case math.Abs(number) >= math.Pow10(exactDigits):
			v.lost = "is a number of over 15 digits, which a spreadsheet rounds; format the column as text and enter its values again"
		case err != nil:
			v.shown = c.value
		default:
			v.full, v.shown, err = b.formats.number(number, c.style)
			return v, err
		}
	default:
		v.shown, err = b.formats.text(c.value, c.style)
	}
	return v, err
}
