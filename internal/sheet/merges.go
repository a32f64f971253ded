package sheet

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
)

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
			row.Cells = append(row.Cells, make([]string, max(0, m.column+1-len(row.Cells)))...)
			row.Cells[m.column] = m.value
		}
	}
	for ; len(f.ahead) > 0 && f.ahead[0].top <= row.Number; f.ahead = f.ahead[1:] {
		m := f.ahead[0]
		overlaps := slices.ContainsFunc(f.open, func(other merge) bool { return other.column == m.column && other.bottom >= m.top })
		if m.column < min(len(row.Cells), maxColumns) && row.Cells[m.column] != "" && !overlaps {
			m.value = row.Cells[m.column]
			f.open = append(f.open, m)
		}
	}
}

var mergeElement = regexp.MustCompile(`<(?:\w+:)?mergeCell\s[^>]*?ref=["']([^"':]+):([^"']+)`)

// mergesOf returns a worksheet's merges from the top down. To answer this, excelize would
// load the worksheet as a full grid: gigabytes, for a few thousand rows that reach column XFD.
func mergesOf(book *excelize.File, name string) (merges []merge, err error) {
	worksheet := partOf(book, worksheetPath(book, name))
	afterCells := worksheet[max(0, bytes.LastIndex(worksheet, []byte("sheetData>"))):]
	for _, corners := range mergeElement.FindAllSubmatch(afterCells, -1) {
		column, top, startErr := excelize.CellNameToCoordinates(string(corners[1]))
		_, bottom, endErr := excelize.CellNameToCoordinates(string(corners[2]))
		if err := cmp.Or(startErr, endErr); err != nil {
			return nil, err
		}
		merges = append(merges, merge{column: column - 1, top: top, bottom: bottom})
	}
	slices.SortFunc(merges, func(a, b merge) int { return cmp.Compare(a.top, b.top) })
	return merges, nil
}

// worksheetPath follows the links from the archive to its workbook, and on to a worksheet.
func worksheetPath(book *excelize.File, name string) string {
	workbook := followLink(book, "", func(l link) bool { return strings.HasSuffix(l.Type, "/officeDocument") })
	for _, sheet := range book.WorkBook.Sheets.Sheet {
		if sheet.Name == name {
			return followLink(book, workbook, func(l link) bool { return l.ID == sheet.ID })
		}
	}
	return ""
}

type link struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:",attr"`
	Target string `xml:",attr"`
}

func followLink(book *excelize.File, from string, wanted func(link) bool) string {
	dir, file := path.Split(from)
	var links struct{ Relationship []link }
	_ = xml.Unmarshal(partOf(book, dir+"_rels/"+file+".rels"), &links) // without them, excelize finds no rows either
	i := slices.IndexFunc(links.Relationship, wanted)
	if i < 0 {
		return ""
	}
	target := strings.ReplaceAll(links.Relationship[i].Target, `\`, "/")
	if fromRoot, absolute := strings.CutPrefix(target, "/"); absolute {
		return fromRoot
	}
	return path.Join(dir, target)
}

func partOf(book *excelize.File, name string) []byte {
	part, _ := book.Pkg.Load(name)
	content, _ := part.([]byte)
	return content
}
