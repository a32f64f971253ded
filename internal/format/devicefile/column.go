package devicefile

import (
	"cmp"

	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/format/sheet"
)

// ReadColumn returns one column's cells by device id, empty ones included. Of two
// rows for one device the later one holds, as in a keys file.
func ReadColumn(source sheet.Source, name string) (map[string]string, error) {
	table, err := sheet.Open(source, sheet.Layout{Columns: []string{"id", name}, MaxRows: device.MaxImportRows})
	if err != nil {
		return nil, err
	}
	idColumn, column := table.Column("id"), table.Column(name)
	if column < 0 {
		table.Faultf(table.HeaderRow(), "no column is named %s; add one", name)
		return nil, table.Err()
	}
	cells := make(map[string]string)
	for row := range table.Rows() {
		id := row.Cells[idColumn]
		if err := cmp.Or(checkNotRounded(id), device.ValidateID(id)); err != nil {
			table.Faultf(row.Number, "%v", err)
		}
		cells[id] = row.Cells[column]
	}
	return cells, table.Err()
}
