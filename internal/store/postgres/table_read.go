package postgres

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/store/table"
)

// arguments are those of a statement that is being put together.
type arguments []any

// add returns the parameter for a value to search by.
func (a *arguments) add(value any) string {
	value = argument(value)
	if text, ok := value.(string); ok {
		value = searchable(text)
	}
	*a = append(*a, value)
	return fmt.Sprint("$", len(*a))
}

func (a *arguments) where(index table.Index, conditions []table.Condition) string {
	where := membership(index)
	for _, c := range conditions {
		if c.Column != "" {
			where += " AND " + c.Column + " " + c.Operator + " " + a.add(c.Value)
		}
	}
	return where
}

func (r reader) Select(t *table.Layout, q table.Query) ([]any, error) {
	var args arguments
	where, order := args.where(q.Index, q.Where), t.Order(q.Index)
	beyond, direction := ">", ""
	if q.Backward {
		beyond, direction = "<", " DESC"
	}
	if q.After != nil {
		var last []string
		for _, value := range q.After {
			last = append(last, args.add(value))
		}
		where += fmt.Sprintf(" AND (%s) %s (%s)", strings.Join(order[len(order)-len(last):], ", "), beyond, strings.Join(last, ", "))
	}
	if len(order) > 0 {
		where += " ORDER BY " + strings.Join(order, direction+", ") + direction
	}
	if q.Limit > 0 {
		where += " LIMIT " + args.add(q.Limit)
	}
	return r.records(t, q, source(t)+" WHERE "+where, args)
}

func (r reader) Lookup(t *table.Layout, index table.Index, keys []table.Key) ([]any, error) {
	rows := make([][]any, len(keys))
	for i, key := range keys {
		var values arguments
		for _, value := range key {
			values.add(value)
		}
		rows[i] = values
	}
	wanted := rowOf(t, t.ColumnsOf(t.Blank()), t.Order(index)...)
	if index.Name == "" && len(wanted) == 1 { // the usual case, which is planned far faster
		return r.records(t, table.Query{}, fmt.Sprintf(`%s WHERE %s = ANY($1::%s[])`, source(t), wanted[0].name, wanted[0].sqlType), columnsOf(rows))
	}
	return r.records(t, table.Query{}, fmt.Sprintf(
		`(SELECT %s) wanted (%s), LATERAL (SELECT * FROM %s WHERE (%s) = (%[2]s) AND %[5]s ORDER BY %s DESC LIMIT 1) found`,
		wanted.arrays(), wanted.join(func(_ int, c column) string { return "wanted_" + c.name }),
		source(t), wanted.names(), membership(index), strings.Join(t.Key, " DESC, ")), columnsOf(rows))
}

func source(t *table.Layout) string {
	if t.Name == inEvents {
		return `(SELECT id, report FROM events WHERE report IS NOT NULL) reports`
	}
	return t.Name
}

// readRowOf returns what a query reads, the value first, with the record's fields to scan it into.
func readRowOf(t *table.Layout, record any, q table.Query) row {
	names := append([]string{t.Value}, t.Key...) // the value may lack the key
	if q.Bare {
		names = slices.Concat(q.Index.Columns, t.Key)
	} else if t.Name == withoutValue {
		names = nil
	}
	r := rowOf(t, t.ColumnsOf(record), names...)
	for i, c := range r {
		if at, ok := c.field.(*time.Time); ok {
			r[i].field = (*nanoTime)(at)
		} else if reflect.TypeOf(c.field).Kind() != reflect.Pointer {
			r[i].field = nil // it is computed
		}
	}
	return r
}

func (r reader) records(t *table.Layout, q table.Query, from string, args []any) ([]any, error) {
	return collect(r, func(row pgx.CollectableRow) (any, error) {
		record := t.Blank()
		return record, row.Scan(readRowOf(t, record, q).fields()...)
	}, `SELECT `+readRowOf(t, t.Blank(), q).names()+` FROM `+from, args...)
}
