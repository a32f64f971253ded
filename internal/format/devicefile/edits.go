package devicefile

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

// WriteEdits writes an import file that makes exactly these edits. Unlike an export, it can clear a field.
func WriteEdits(w io.Writer, edits []device.Enrollment) error {
	inUse := make(map[string]string)
	for _, edit := range edits {
		maps.Copy(inUse, edit.Attributes)
	}
	attributes := slices.Sorted(maps.Keys(inUse))
	return writeCSV(w, func(yield func([]string) bool) {
		if !yield(headerFor(attributes)) {
			return
		}
		for _, e := range edits {
			row := []string{
				idCell(e.ID), editCell(e.HousingUnit, housingUnitCell, `""`), editCell(e.Neighborhood, textCell, `""`), editCell(e.Feeder, textCell, `""`),
				editCell(e.RatedKW, ratedKWCell, "0"), editCell(e.Exempt, exemptCell, "no"), editCell(e.Tags, tagsCell, "[]"), editCell(e.Gateway, textCell, `""`),
			}
			for _, name := range attributes {
				var cell string
				if value, set := e.Attributes[name]; set {
					cell = editCell(&value, textCell, `""`)
				}
				row = append(row, cell)
			}
			if !yield(row) {
				return
			}
		}
	})
}

// editCell is empty for a field that is left alone, and cleared for one that is emptied.
func editCell[T any](value *T, write func(T) string, cleared string) string {
	if value == nil {
		return ""
	}
	return cmp.Or(write(*value), cleared)
}

func headerFor(attributes []string) []string {
	header := strings.Split(profileHeader, ",")
	for _, name := range attributes {
		header = append(header, attributeTitle(name))
	}
	return header
}
