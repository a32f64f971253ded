package sheet

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/width"
)

var (
	// errNotNumber refuses a cell that is no number in any spelling.
	errNotNumber = errors.New("not a number")

	// ErrAmbiguous refuses a cell such as 1,234 where nothing tells a decimal mark from a thousands mark.
	ErrAmbiguous = errors.New("ambiguous number")

	eitherMark   = regexp.MustCompile(`^[+-]?[1-9]\d{0,2}[.,]\d{3}$`)
	decimalPoint = regexp.MustCompile(`^[+-]?(\d*|[1-9]\d{0,2}([, '’\x{a0}\x{202f}]\d{3})+)(\.\d*)?([eE][+-]?\d+)?$`)
	decimalComma = regexp.MustCompile(`^[+-]?(\d*|[1-9]\d{0,2}([. '’\x{a0}\x{202f}]\d{3})+)(,\d*)?([eE][+-]?\d+)?$`)
)

// Number reads a cell that has a decimal point or a decimal comma, perhaps marks
// between its thousands, and perhaps the column's unit after it.
func (t *Table) Number(row Row, column int, unit string) (float64, error) {
	if column < len(row.stored) && row.stored[column] != row.Cells[column] {
		if value, err := strconv.ParseFloat(row.stored[column], 64); err == nil {
			return value, nil
		}
	}
	text := trimUnit(width.Fold.String(row.Cells[column]), unit)
	mark, err := decimalMarkOf(text)
	if errors.Is(err, ErrAmbiguous) {
		if agreed := t.columnMark(column, unit); agreed != 0 {
			mark, err = agreed, nil
		} else if usual := t.grid.decimalMark; strings.IndexByte(text, usual) >= 0 {
			mark, err = usual, nil
		}
	}
	if err != nil {
		return 0, err
	}
	value, err := strconv.ParseFloat(strings.Map(func(r rune) rune {
		switch {
		case r == rune(mark):
			return '.'
		case strings.ContainsRune("0123456789+-eE", r):
			return r
		}
		return -1
	}, text), 64)
	if err != nil {
		return 0, errNotNumber
	}
	return value, nil
}

func trimUnit(cell, unit string) string {
	if end := len(cell) - len(unit); end > 0 && strings.EqualFold(cell[end:], unit) {
		return strings.TrimSpace(cell[:end])
	}
	return cell
}

func decimalMarkOf(text string) (byte, error) {
	switch {
	case eitherMark.MatchString(text):
		return 0, ErrAmbiguous
	case decimalPoint.MatchString(text):
		return '.', nil
	case decimalComma.MatchString(text):
		return ',', nil
	}
	return 0, errNotNumber
}

// columnMark returns the decimal mark on which a column's unambiguous numbers agree, or 0.
func (t *Table) columnMark(column int, unit string) byte {
	agreed, known := t.decimalMarks[column]
	if known {
		return agreed
	}
	for row := range t.filledRows() {
		if column >= len(row.Cells) || !strings.ContainsAny(row.Cells[column], ".,") {
			continue
		}
		mark, err := decimalMarkOf(trimUnit(row.Cells[column], unit))
		if err != nil {
			continue
		}
		if agreed != 0 && mark != agreed {
			agreed = 0
			break
		}
		agreed = mark
	}
	t.decimalMarks[column] = agreed
	return agreed
}

// Bool reads yes or no in their usual spellings.
func Bool(cell string) (value, ok bool) {
	switch strings.ToLower(cell) {
	case "yes", "y", "true", "t", "1", "1.0", "x":
		return true, true
	case "no", "n", "false", "f", "0", "0.0":
		return false, true
	}
	return false, false
}

// Missing reports whether a cell that should hold a number, or yes or no, stands for no value.
func Missing(cell string) bool {
	switch strings.ToLower(cell) {
	case "", "-", "–", "—", "n/a", "na", "null", `\n`:
		return true
	}
	return false
}
