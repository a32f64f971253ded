package devicefile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kingfleet/kingfleet/internal/sheet"
)

// attributePrefix marks a column as the attribute of exactly the name that follows.
const attributePrefix = "attributes."

var columnNames = []string{"id", "housing_unit", "neighborhood", "feeder", "rated_kw", "exempt", "tags", "gateway", "key", "secret"}

// columns says where a table has each field; -1 where it has none.
type columns struct {
	table *sheet.Table

	id, housingUnit, neighborhood, feeder, ratedKW, exempt, tags, gateway, key, secret int

	attributes []attributeColumn
}

type attributeColumn struct {
	name   string
	column int
}

func findColumns(table *sheet.Table) columns {
	c := columns{
		table: table,
		id:    table.Column("id"), housingUnit: table.Column("housing_unit"),
		neighborhood: table.Column("neighborhood"), feeder: table.Column("feeder"),
		ratedKW: table.Column("rated_kw"), exempt: table.Column("exempt"),
		tags: table.Column("tags"), gateway: table.Column("gateway"), key: table.Column("key"), secret: table.Column("secret"),
	}
	for column, title := range table.Columns {
		name := attributeName(title)
		switch {
		case isField(title):
		case name == "":
			table.Notes = append(table.Notes, fmt.Sprintf("column %d has no name and was not read", column+1))
		case c.mistakenForExempt(title):
			table.Faultf(table.HeaderRow(), "column %.40q looks like exempt, but would exempt no one; name it exempt, or %s%.40s to keep it as an attribute", title, attributePrefix, name)
		case slices.ContainsFunc(c.attributes, func(a attributeColumn) bool { return a.name == name }):
			table.Faultf(table.HeaderRow(), "two columns are named %.40s; rename one", name)
		default:
			c.attributes = append(c.attributes, attributeColumn{name, column})
			table.Notes = append(table.Notes, fmt.Sprintf("column %.128q is kept as the attribute %.128q", title, name))
		}
	}
	return c
}

func isField(title string) bool {
	return slices.ContainsFunc(columnNames, func(name string) bool { return sheet.Fold(name) == sheet.Fold(title) })
}

// attributeName gives "Install Date" and "install_date" the same name.
func attributeName(title string) string {
	if name, exact := strings.CutPrefix(title, attributePrefix); exact {
		return readText(name)
	}
	return strings.Join(sheet.Words(title), "_")
}

// attributeTitle returns a column title that reads back as the attribute.
func attributeTitle(name string) string {
	if attributeName(name) != name || isField(name) || resemblesExempt(name) {
		return attributePrefix + textCell(name)
	}
	return name
}

// mistakenForExempt lets a column such as "Exempt reason" stand beside the real one.
func (c columns) mistakenForExempt(title string) bool {
	explains := c.exempt >= 0 && len(sheet.Words(title)) > 1
	return resemblesExempt(title) && !explains && !strings.HasPrefix(title, attributePrefix)
}

func resemblesExempt(title string) bool {
	folded := sheet.Fold(title)
	if strings.Contains(folded, "exempt") {
		return true
	}
	return slices.ContainsFunc(append(sheet.Words(title), folded), func(word string) bool {
		return withinEdits(word, "exempt", 2) && word != "event" && word != "expert"
	})
}

// withinEdits reports whether so many insertions, deletions or replacements turn a into b.
func withinEdits(a, b string, edits int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" {
		return len(a)+len(b) <= edits
	}
	return edits > 0 && (withinEdits(a[1:], b, edits-1) || withinEdits(a, b[1:], edits-1) || withinEdits(a[1:], b[1:], edits-1))
}
