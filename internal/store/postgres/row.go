package postgres

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// A row pairs each column's name with its field. Statements, their arguments and
// their scans are all made from it, so no two lists have to be kept in step.
type row []column

type column struct {
	name    string
	sqlType string
	field   any // a pointer to it, or else a value that is passed as it is
}

func (r row) join(each func(place int, c column) string) string {
	parts := make([]string, len(r))
	for i, c := range r {
		parts[i] = each(i+1, c)
	}
	return strings.Join(parts, ", ")
}

func (r row) names() string { return r.join(func(_ int, c column) string { return c.name }) }

// parameters and assignments take the row's values, and arrays takes the columnsOf many rows' values.
func (r row) parameters() string {
	return r.join(func(place int, c column) string { return fmt.Sprintf("$%d::%s", place, c.sqlType) })
}

func (r row) assignments() string { return "(" + r.names() + ") = (" + r.parameters() + ")" }

func (r row) arrays() string {
	return r.join(func(place int, c column) string {
		sent, _, _ := strings.Cut(c.sqlType, "::")
		return fmt.Sprintf("unnest($%d::%s[])::%s", place, sent, c.sqlType)
	})
}

// fields are what to scan the row into.
func (r row) fields() []any {
	fields := make([]any, len(r))
	for i, c := range r {
		fields[i] = c.field
	}
	return fields
}

// values are the fields as they are now.
func (r row) values() []any {
	values := r.fields()
	for i, field := range values {
		values[i] = reflect.Indirect(reflect.ValueOf(field)).Interface()
	}
	return values
}

// copyInto adds so many rows, which rowOf makes, to a table.
func copyInto(ctx context.Context, tx pgx.Tx, table string, count int, rowOf func(i int) row) error {
	_, err := tx.CopyFrom(ctx, pgx.Identifier{table}, strings.Split(rowOf(0).names(), ", "),
		pgx.CopyFromSlice(count, func(i int) ([]any, error) { return rowOf(i).values(), nil }))
	return err
}

func columnsOf(rows [][]any) []any {
	columns := make([]any, len(rows[0]))
	for i := range columns {
		column := make(pgtype.FlatArray[any], len(rows))
		for j, row := range rows {
			column[j] = row[i]
		}
		columns[i] = column
	}
	return columns
}
