package sheet

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/xuri/excelize/v2"
)

const maxUnzippedBytes = 512 << 20

var (
	zipSignature      = []byte("PK\x03\x04")
	oldExcelSignature = []byte("\xd0\xcf\x11\xe0")

	errUnzipsTooLarge = errors.New("it unzips to more than 512 MiB")
)

// openWorkbook takes the visible worksheet that has the best header.
func (t *Table) openWorkbook(content []byte, layout Layout) {
	book, err := readWorkbook(content)
	if err != nil {
		t.Faultf(0, "this cannot be read as an XLSX workbook (%v); save it as CSV", err)
		return
	}
	type worksheet struct {
		header
		name string
	}
	var sheets []worksheet
	for _, name := range book.GetSheetList() {
		if visible, _ := book.GetSheetVisible(name); visible { // the name is the workbook's own
			sheets = append(sheets, worksheet{findHeader(worksheetGrid(book, name), layout), name})
		}
	}
	slices.SortStableFunc(sheets, func(a, b worksheet) int { return cmp.Compare(b.known, a.known) })
	switch {
	case len(sheets) == 0:
		t.Faultf(0, "there is no visible worksheet; save the table as XLSX or CSV")
	case len(sheets) > 1 && sheets[0].known > 0 && sheets[1].known == sheets[0].known:
		t.Faultf(0, "worksheets %q and %q both have such a table; save each as a file of its own, or hide one", sheets[0].name, sheets[1].name)
	default:
		t.adopt(sheets[0].header, layout)
		for _, other := range sheets[1:] {
			t.Notes = append(t.Notes, fmt.Sprintf("worksheet %q was not read, only %q", other.name, sheets[0].name))
		}
	}
}

// readWorkbook keeps every part in memory, so the workbook needs no closing.
func readWorkbook(content []byte) (*excelize.File, error) {
	if err := checkArchive(content); err != nil {
		return nil, err
	}
	return excelize.OpenReader(bytes.NewReader(content), excelize.Options{
		UnzipSizeLimit: maxUnzippedBytes, UnzipXMLSizeLimit: maxUnzippedBytes, ShortDatePattern: "yyyy-mm-dd",
	})
}

// checkArchive verifies sizes and checksums, as excelize takes a damaged worksheet for a short one.
func checkArchive(content []byte) error {
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return err
	}
	room := uint64(maxUnzippedBytes)
	for _, part := range archive.File {
		if part.UncompressedSize64 > room {
			return errUnzipsTooLarge
		}
		room -= part.UncompressedSize64
		unzipped, err := part.Open()
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, unzipped) // fails past the declared size
		if err := errors.Join(err, unzipped.Close()); err != nil {
			return err
		}
	}
	return nil
}
