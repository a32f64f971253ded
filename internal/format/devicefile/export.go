package devicefile

import (
	"io"
	"iter"
	"maps"
	"slices"

	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/format/sheet"
)

// ExportCSV writes devices as an import file, without their keys.
func ExportCSV(w io.Writer, devices []*device.Device) error { return writeCSV(w, exportRows(devices)) }

func writeCSV(w io.Writer, rows iter.Seq[[]string]) error {
	// Without a byte-order mark, Excel reads UTF-8 as the local code page.
	if _, err := io.WriteString(w, "\ufeff"); err != nil {
		return err
	}
	return sheet.WriteCSV(w, rows)
}

// ExportXLSX is ExportCSV for a workbook. It refuses more devices than a worksheet holds.
func ExportXLSX(w io.Writer, devices []*device.Device) error {
	return sheet.WriteXLSX(w, exportRows(devices))
}

func exportRows(devices []*device.Device) iter.Seq[[]string] {
	inUse := make(map[string]string)
	for _, device := range devices {
		maps.Copy(inUse, device.Attributes)
	}
	attributes := slices.Sorted(maps.Keys(inUse))

	return func(yield func([]string) bool) {
		if !yield(headerFor(attributes)) {
			return
		}
		for _, d := range devices {
			row := []string{
				idCell(d.ID), housingUnitCell(d.HousingUnit), textCell(d.Neighborhood), textCell(d.Feeder),
				ratedKWCell(d.RatedKW), exemptCell(d.Exempt), tagsCell(d.Tags), d.Gateway,
			}
			for _, name := range attributes {
				row = append(row, textCell(d.Attributes[name]))
			}
			if !yield(row) {
				return
			}
		}
	}
}
