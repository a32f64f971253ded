package sheet

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/xuri/excelize/v2"
)

// abbreviated is how a spreadsheet shows a number that is too long for its cell.
var abbreviated = regexp.MustCompile(`^\d(\.\d+)?E\+\d+$`)

func worksheetGrid(book *excelize.File, name string) grid {
	merges, mergeErr := mergesOf(book, name)
	return grid{decimalMark: '.', rows: func(yield func(Row) bool) {
		err := mergeErr
		if err == nil {
			err = readWorksheet(book, name, merges, yield)
		}
		if err != nil {
			yield(Row{Number: excelize.TotalRows, err: fmt.Errorf("worksheet %q is damaged (%w); save it again", name, err)})
		}
	}}
}

// readWorksheet gives each cell as it is shown, which keeps the zeros of 000123. A
// format may also round, so where there are formats it reads the stored values too.
func readWorksheet(book *excelize.File, name string, merges []merge, yield func(Row) bool) error {
	shown, err := book.Rows(name)
	if err != nil {
		return err
	}
	var stored *excelize.Rows
	if hasNumberFormats(book) {
		if stored, err = book.Rows(name); err != nil {
			return err
		}
	}
	var open []merge
	for number := 1; shown.Next(); number++ {
		row := Row{Number: number}
		if row.Cells, err = shown.Columns(); err != nil {
			return err
		}
		if stored != nil && stored.Next() {
			if row.stored, err = stored.Columns(excelize.Options{RawCellValue: true}); err != nil {
				return err
			}
			row.spellOutLongNumbers()
		}
		for len(merges) > 0 && merges[0].top < number {
			open, merges = append(open, merges[0]), merges[1:]
		}
		open = slices.DeleteFunc(open, func(m merge) bool { return m.bottom < number })
		if row.Cells = tidy(row.Cells); len(row.Cells) > 0 {
			row.fillDown(open)
		}
		if !yield(row) {
			return nil
		}
	}
	return shown.Error()
}

func hasNumberFormats(book *excelize.File) bool {
	const general, text = 0, 49
	if book.Styles == nil || book.Styles.CellXfs == nil {
		return false
	}
	for _, style := range book.Styles.CellXfs.Xf {
		if id := style.NumFmtID; id != nil && *id != general && *id != text {
			return true
		}
	}
	return false
}

func (r *Row) spellOutLongNumbers() {
	const exactDigits = 15 // a spreadsheet has lost any beyond these
	for i := range min(len(r.Cells), len(r.stored)) {
		if r.Cells[i] != r.stored[i] && len(r.stored[i]) <= exactDigits && abbreviated.MatchString(r.Cells[i]) {
			r.Cells[i] = r.stored[i]
		}
	}
}

// A merge is a cell that spans rows. The file has its value only in the first.
type merge struct {
	column, top, bottom int
	value               string
}

func (r *Row) fillDown(merges []merge) {
	for _, m := range merges {
		if missing := m.column + 1 - len(r.Cells); missing > 0 {
			r.Cells = append(r.Cells, make([]string, missing)...)
		}
		r.Cells[m.column] = m.value
	}
	if len(merges) > 0 {
		r.Cells = tidy(r.Cells)
	}
}

// mergesOf returns a worksheet's merges from the top down.
func mergesOf(book *excelize.File, name string) (merges []merge, err error) {
	if !mentionsMerges(book) { // asking loads the whole worksheet, which is slow
		return nil, nil
	}
	areas, err := book.GetMergeCells(name)
	if err != nil {
		return nil, err
	}
	for _, area := range areas {
		column, top, startErr := excelize.CellNameToCoordinates(area.GetStartAxis())
		_, bottom, endErr := excelize.CellNameToCoordinates(area.GetEndAxis())
		if err := cmp.Or(startErr, endErr); err != nil {
			return nil, err
		}
		merges = append(merges, merge{column - 1, top, bottom, area.GetCellValue()})
	}
	slices.SortFunc(merges, func(a, b merge) int { return cmp.Compare(a.top, b.top) })
	return merges, nil
}

func mentionsMerges(book *excelize.File) (found bool) {
	book.Pkg.Range(func(_, part any) bool {
		xml, _ := part.([]byte)
		found = bytes.Contains(xml, []byte("mergeCell "))
		return !found
	})
	return found
}
