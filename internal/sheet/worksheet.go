package sheet

import (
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
// format may also round, and even General does so to a long number in a cell that has any
// style, such as a border. Only for such rows does it pay to read the stored values too.
func readWorksheet(book *excelize.File, name string, merges []merge, yield func(Row) bool) error {
	shown, err := book.Rows(name)
	if err != nil {
		return err
	}
	stored, err := book.Rows(name)
	if err != nil {
		return err
	}
	formatted, storedAt := hasNumberFormats(book), 0
	spans := mergeFiller{ahead: merges}
	for number := 1; shown.Next(); number++ {
		row := Row{Number: number}
		if row.Cells, err = shown.Columns(); err != nil {
			return err
		}
		if formatted || slices.ContainsFunc(row.Cells, abbreviated.MatchString) {
			for storedAt < number && stored.Next() {
				storedAt++
			}
			if row.stored, err = stored.Columns(excelize.Options{RawCellValue: true}); err != nil {
				return err
			}
			row.spellOutLongNumbers()
		}
		row.Cells = tidy(row.Cells)
		spans.fill(&row)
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
