// Package table declares plain records: those that are stored whole, and found by their key or an index.
// From one declaration each backend makes their place, and reads, pages, writes and prunes them.
// The package does no I/O: it turns typed calls into queries and changes, which a backend carries out.
package table

import (
	"maps"
	"slices"
)

// A Layout is all that a backend knows of a table. Once that is released, its
// name, columns and indexes are a stored format, and change only with a migration.
type Layout struct {
	Name string // in snake case
	Noun string // what people call the records, in the plural
	// Key names the columns that tell records apart, and order them. Without any, the table has one record.
	Key []string
	// Value names the column that has the whole record, in JSON. By default it is "document".
	// The table's Columns may point it at a part, which with the key makes the whole. A []byte is kept as it is.
	Value   string
	Indexes []Index
	// Expiry names the time by which records are pruned. Begin an index with it, or pruning reads them all.
	Expiry string

	// Serial has the backend give a rising number to each record whose key is 0.
	Serial bool
	// Aside keeps the table where a write never delays a command. It joins no transaction, and is not audited.
	Aside bool
	// Transient leaves the records behind when the data moves to another backend.
	Transient bool

	blank   func() any
	columns func(record any) Columns
}

// An Index is another order of a table's records. It leaves out those with a zero time in one of its columns.
type Index struct {
	Name    string // unlike that of any table or other index
	Columns []string
	Where   []Condition // what a record must meet to be in it
	// Unique says that records are looked up by these columns, and that of two that
	// share them only the newer is wanted. To refuse the second, look first.
	Unique bool
}

// Blank returns a pointer to an empty record.
func (t *Layout) Blank() any { return t.blank() }

// ColumnsOf returns the columns of a record, given by its pointer. The value is among them.
func (t *Layout) ColumnsOf(record any) Columns {
	columns := t.columns(record)
	if columns[t.Value] == nil {
		columns[t.Value] = record
	}
	return columns
}

// Order returns the columns by which an index sorts. The zero Index is the table's key.
func (t *Layout) Order(index Index) []string {
	if index.Unique {
		return index.Columns
	}
	return slices.Concat(index.Columns, t.Key)
}

// Matching returns the conditions for having a key in an index.
func (t *Layout) Matching(index Index, key Key) (where []Condition) {
	for i, column := range t.Order(index) {
		where = append(where, Is(column, key[i]))
	}
	return where
}

// Numbers reports whether the backend is to give a record its key.
func (t *Layout) Numbers(record Columns) bool { return t.Serial && Plain(record[t.Key[0]]) == int64(0) }

// A Change is some writes to one table. The zero value changes nothing.
type Change struct {
	Table   *Layout
	Deletes []Key
	Puts    []Columns
	// Fresh makes the change fail with store.ErrStale, where it would overwrite a record.
	Fresh bool
}

// PutAny is Table.Put for code that serves every table, and so has pointers to records of any type.
func (t *Layout) PutAny(records []any) Change {
	change, byKey := Change{Table: t}, make(map[string]Columns, len(records))
	for _, record := range records {
		columns := t.ColumnsOf(record)
		if t.Serial {
			change.Puts = append(change.Puts, columns)
			continue
		}
		var key []byte
		for _, name := range t.Key {
			key = append(append(key, Sortable(columns[name])...), 0)
		}
		byKey[string(key)] = columns
	}
	// In the order of their keys bbolt inserts far faster, and two nodes never deadlock.
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		change.Puts = append(change.Puts, byKey[key])
	}
	return change
}

// walkPage bounds the records that Walk has in memory.
const walkPage = 256

// Walk yields a pointer to each record, in the order of their keys.
func (t *Layout) Walk(r Reader, yield func(record any) error) error {
	for q := (Query{Limit: walkPage}); ; {
		page, err := r.Select(t, q)
		if err != nil {
			return err
		}
		for _, record := range page {
			if err := yield(record); err != nil {
				return err
			}
		}
		if len(page) < q.Limit {
			return nil
		}
		q.After = t.ColumnsOf(page[len(page)-1]).Of(t.Key)
	}
}
