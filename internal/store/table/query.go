package table

import (
	"bytes"
	"slices"
	"strings"
)

// A Query selects one page of records.
type Query struct {
	Index Index // the order; by default that of the key
	// Where is cheap for the first columns of that order. For any other, a backend may read every record.
	Where    []Condition
	Backward bool
	After    Key // where the page before ended, in the columns of Layout.Order that Where does not fix, or in all
	Limit    int // 0 sets none
	// Bare reads only the key and the index's columns, which is all that Where may then ask about.
	Bare bool
}

// Cursor makes a Query's After of a value whose zero starts at the beginning.
func Cursor[V comparable](last V) Key {
	if last == *new(V) {
		return nil
	}
	return Key{last}
}

// A Condition compares a column with a value.
type Condition struct {
	Column   string
	Operator string // as in SQL
	Value    any

	until func(record any) bool // in place of those
}

func Is(column string, value any) Condition     { return Condition{column, "=", value, nil} }
func IsNot(column string, value any) Condition  { return Condition{column, "<>", value, nil} }
func Below(column string, value any) Condition  { return Condition{column, "<", value, nil} }
func AtMost(column string, value any) Condition { return Condition{column, "<=", value, nil} }
func Above(column string, value any) Condition  { return Condition{column, ">", value, nil} }

// Until selects nothing by itself. It lets a backend that reads record by record stop at the
// first of which it is true, since none from there on can meet the other conditions.
func Until[T any](past func(*T) bool) Condition {
	return Condition{until: func(record any) bool { return past(record.(*T)) }}
}

func (c Condition) metBy(columns Columns) bool {
	if c.until != nil {
		return true
	}
	column := columns[c.Column]
	sign := [...]string{"<", "=", ">"}[bytes.Compare(Sortable(column), Sortable(c.Value))+1]
	return !isNull(column) && strings.Contains(c.Operator, sign) // an operator lists the signs that it allows
}

// Meet reports whether the columns meet all of some conditions.
func (c Columns) Meet(conditions []Condition) bool {
	return !slices.ContainsFunc(conditions, func(condition Condition) bool { return !condition.metBy(c) })
}

// In reports whether an index has the record with these columns.
func (c Columns) In(index Index) bool {
	return c.Meet(index.Where) && !slices.ContainsFunc(c.Of(index.Columns), isNull)
}

// Fixed returns the values that the query demands of the first columns of an order.
func (q Query) Fixed(order []string) (fixed Key) {
	for _, column := range order {
		i := slices.IndexFunc(q.Where, func(c Condition) bool { return c.Column == column && c.Operator == "=" })
		if i < 0 {
			break
		}
		fixed = append(fixed, q.Where[i].Value)
	}
	return fixed
}

// Past reports whether a search can end at a record, given the columns by which it is sorted beyond the fixed ones.
func (q Query) Past(record any, columns Columns, sorted []string) bool {
	return slices.ContainsFunc(q.Where, func(c Condition) bool {
		if c.until != nil {
			return c.until(record)
		}
		ahead := q.Backward && c.Operator == ">" || !q.Backward && (c.Operator == "<" || c.Operator == "<=")
		return ahead && len(sorted) > 0 && c.Column == sorted[0] && !c.metBy(columns)
	})
}
