package sheet

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

var (
	zipSignature      = []byte("PK\x03\x04")
	oldExcelSignature = []byte("\xd0\xcf\x11\xe0")
)

// A book is an XLSX workbook, less its cells.
type book struct {
	*archive
	worksheets []worksheet // the visible ones
	strings    sharedStrings
	formats    formats

	// uncalculated is set by programs that save a 0 in place of each formula's value.
	uncalculated bool
}

type worksheet struct {
	name, part string
	header
}

// openWorkbook takes the visible worksheet that has the best header.
func (t *Table) openWorkbook(content []byte, layout Layout) {
	t.budget.memory = min(t.budget.memory, leastWorkbookMemory+maxWorkbookGrowth*int64(len(content)))
	b, err := readBook(content, t.budget)
	if errors.Is(err, errTooLarge) || errors.Is(err, errTooSlow) {
		t.Faultf(0, "%v", err)
		return
	} else if err != nil {
		t.Faultf(0, "this cannot be read as an XLSX workbook (%.200v); save it as CSV", err)
		return
	}
	sheets := b.worksheets
	for i := range sheets {
		sheets[i].header = t.findHeader(b.grid(sheets[i].name, sheets[i].part), layout)
		t.Reserve(textBytes(sheets[i].Cells))
	}
	slices.SortStableFunc(sheets, func(a, b worksheet) int { return b.compare(a.header) })
	switch {
	case len(sheets) == 0:
		t.Faultf(0, "there is no visible worksheet; save the table as XLSX or CSV")
	case len(sheets) > 1 && sheets[1].keyed && sheets[1].known == sheets[0].known:
		t.Faultf(0, "worksheets %.40q and %.40q both have such a table; save each as a file of its own, or hide one", sheets[0].name, sheets[1].name)
	default:
		t.adopt(sheets[0].header, layout)
		for _, other := range sheets[1:] {
			t.Notef("worksheet %.40q was not read, only %.40q", other.name, sheets[0].name)
		}
	}
}

func readBook(content []byte, budget *budget) (*book, error) {
	archive, err := openArchive(content, budget)
	if err != nil {
		return nil, err
	}
	links, err := archive.links("")
	if err != nil {
		return nil, err
	}
	main := targetOf(links, "officeDocument")
	if links, err = archive.links(main); err != nil {
		return nil, err
	}
	b := &book{archive: archive}
	err = b.scan(main, func(s *scanner) error { return b.readSheets(s, links) })
	if part := targetOf(links, "styles"); b.parts[part] != nil {
		err = cmp.Or(err, b.scan(part, b.formats.read))
	}
	if part := targetOf(links, "sharedStrings"); b.parts[part] != nil {
		err = cmp.Or(err, b.scan(part, b.strings.read))
	}
	return b, err
}

func (b *book) readSheets(s *scanner, links map[string]link) error {
	taken := make(map[string]bool)
	for s.nextStart() {
		switch s.name {
		case "workbookPr":
			b.formats.date1904 = b.formats.date1904 || s.flag("date1904")
		case "calcPr":
			b.uncalculated = s.flag("fullCalcOnLoad")
		case "sheet":
			link, hidden := links[s.attribute("id")], strings.HasSuffix(strings.ToLower(s.attribute("state")), "hidden")
			if link.kind != "worksheet" || hidden || taken[link.target] {
				continue
			}
			if err := s.list(len(b.worksheets), s.attribute("name")); err != nil {
				return err
			}
			taken[link.target] = true
			b.worksheets = append(b.worksheets, worksheet{name: s.attribute("name"), part: link.target})
		}
	}
	return nil
}
