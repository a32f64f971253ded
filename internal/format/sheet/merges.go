package sheet

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"

	"github.com/xuri/excelize/v2"
)

// mergeBytes is the memory that one takes, with room for its list to grow.
const mergeBytes = 100

// A merge is a cell that spans rows. The file has its value only in the first.
type merge struct {
	column, top, bottom int
	value               string
}

// A mergeFiller follows the rows of a worksheet, and repeats each merged cell's value in those below it.
type mergeFiller struct {
	ahead, open []merge
}

func (f *mergeFiller) fill(row *Row) {
	f.open = slices.DeleteFunc(f.open, func(m merge) bool { return m.bottom < row.Number })
	if len(row.Cells) > 0 {
		for _, m := range f.open {
			row.Cells = put(row.Cells, m.column, m.value)
		}
	}
	for ; len(f.ahead) > 0 && f.ahead[0].top <= row.Number; f.ahead = f.ahead[1:] {
		m := f.ahead[0]
		overlaps := slices.ContainsFunc(f.open, func(other merge) bool { return other.column == m.column && other.bottom >= m.top })
		if m.top == row.Number && m.column < min(len(row.Cells), maxColumns) && row.Cells[m.column] != "" && !overlaps {
			m.value = row.Cells[m.column]
			f.open = append(f.open, m)
		}
	}
}

var mergeElement = regexp.MustCompile(`^(?:\w+:)?mergeCell\s[^>]*?ref=["']([^"':]+):([^"']+)`)

// mergesOf returns a worksheet's merges from the top down. They follow its
// cells, which it is far quicker to skip tag by tag than to decode.
func (b *book) mergesOf(part string) (merges []merge, err error) {
	worksheet, err := b.open(part)
	if err != nil {
		return nil, err
	}
	defer worksheet.Close()
	for tags := bufio.NewReader(worksheet); !errors.Is(err, io.EOF); {
		var tag []byte
		if tag, err = tags.ReadSlice('<'); err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		if !bytes.Contains(tag, []byte("mergeCell")) {
			continue
		}
		if corners := mergeElement.FindSubmatch(tag); corners != nil {
			column, top, startErr := excelize.CellNameToCoordinates(string(corners[1]))
			_, bottom, endErr := excelize.CellNameToCoordinates(string(corners[2]))
			if err := cmp.Or(startErr, endErr, b.budget.reserve(mergeBytes), b.budget.expired()); err != nil {
				return nil, err
			}
			merges = append(merges, merge{column: column - 1, top: top, bottom: bottom})
		}
	}
	slices.SortFunc(merges, func(a, b merge) int { return cmp.Compare(a.top, b.top) })
	return merges, nil
}
