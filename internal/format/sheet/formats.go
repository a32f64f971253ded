package sheet

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

const (
	// exactDigits are all that a spreadsheet keeps of a number.
	exactDigits = 15

	// Both are above what Excel allows.
	maxFormatsUsed = 1000
	maxFormatBytes = 1024

	generalFormat, textFormat = 0, 49
	lastBuiltInFormat         = 81
)

var (
	errOddFormat = errors.New("its number formats are too many or too long")

	// abbreviated is how a spreadsheet shows a number that is too long for its cell.
	abbreviated = regexp.MustCompile(`^-?\d(\.\d+)?E\+\d+$`)
)

// formats shows values as a spreadsheet would, which keeps the zeros of 000123.
type formats struct {
	ofStyle  []int
	codes    map[int]string // of the formats that are not built in
	date1904 bool

	// excelize applies a format only to a cell, so values pass through one of a scratch workbook.
	scratch       *excelize.File
	scratchStyles map[int]int
}

func (f *formats) read(s *scanner) error {
	f.codes = make(map[int]string)
	for s.nextStart() {
		if s.name != "numFmts" && s.name != "cellXfs" {
			continue
		}
		for depth := s.depth; s.nextWithin(depth); {
			id, _ := strconv.Atoi(s.attribute("numFmtId")) // General, if there is none
			if err := s.list(len(f.codes)+len(f.ofStyle), s.attribute("formatCode")); err != nil {
				return err
			}
			switch s.name {
			case "numFmt":
				f.codes[id] = s.attribute("formatCode")
			case "xf":
				f.ofStyle = append(f.ofStyle, id)
			}
		}
	}
	return nil
}

func (f *formats) of(style int) (id int, code string) {
	if style > 0 && style < len(f.ofStyle) {
		id = f.ofStyle[style]
	}
	return id, f.codes[id]
}

// number returns a number in full, and as it is shown. It is never abbreviated.
func (f *formats) number(value float64, style int) (full, shown string, err error) {
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'e', exactDigits-1, 64), 64) // less binary noise
	full = strconv.FormatFloat(value, 'f', -1, 64)
	id, code := f.of(style)
	if code == "@" || strings.EqualFold(code, "General") || code == "" && (id <= generalFormat || id == textFormat || id > lastBuiltInFormat) {
		return full, full, nil
	}
	if shown, err = f.apply(id, full); abbreviated.MatchString(shown) {
		shown = full
	}
	return full, shown, err
}

// text applies a format such as "AC-"@.
func (f *formats) text(value string, style int) (string, error) {
	id, code := f.of(style)
	if value == "" || code == "@" || !strings.Contains(code, "@") {
		return value, nil
	}
	const standIn = "\ue000" // for a value that may look like a number
	shown, err := f.apply(id, standIn)
	return strings.Replace(shown, standIn, value, 1), err
}

func (f *formats) apply(id int, value string) (string, error) {
	const sheet, cell = "Sheet1", "A1"
	style, err := f.scratchStyle(id)
	if err != nil {
		return "", err
	}
	if err := cmp.Or(f.scratch.SetCellDefault(sheet, cell, value), f.scratch.SetCellStyle(sheet, cell, cell, style)); err != nil {
		return "", err
	}
	return f.scratch.GetCellValue(sheet, cell)
}

func (f *formats) scratchStyle(id int) (style int, err error) {
	if style, ok := f.scratchStyles[id]; ok {
		return style, nil
	}
	if len(f.scratchStyles) == maxFormatsUsed || len(f.codes[id]) > maxFormatBytes {
		return 0, errOddFormat
	}
	if f.scratch == nil { // it is all in memory, and needs no closing
		f.scratch, f.scratchStyles = excelize.NewFile(excelize.Options{ShortDatePattern: "yyyy-mm-dd"}), make(map[int]int)
		if err := f.scratch.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &f.date1904}); err != nil {
			return 0, err
		}
	}
	wanted := excelize.Style{NumFmt: id}
	if code := f.codes[id]; code != "" {
		wanted = excelize.Style{CustomNumFmt: &code}
	}
	if style, err = f.scratch.NewStyle(&wanted); err == nil {
		f.scratchStyles[id] = style
	}
	return style, err
}
