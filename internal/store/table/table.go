package table

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// A Reader is a backend's way to read any table. It returns pointers to records.
type Reader interface {
	Select(t *Layout, q Query) ([]any, error)
	// Lookup returns the record of each key that has one, in no set order. The index is unique, or zero.
	Lookup(t *Layout, index Index, keys []Key) ([]any, error)
}

// A Tx is a write transaction. It sees its own writes, and no other runs at the same time.
type Tx interface {
	Reader
	Apply(change Change) error
}

// A Table has records of one type.
type Table[T any] struct{ *Layout }

// Declare adds a table to a list. It panics if the layout names a column that records lack.
func Declare[T any](list *[]*Layout, t Layout, columns func(*T) Columns) Table[T] {
	t.Value = cmp.Or(t.Value, "document")
	t.blank, t.columns = func() any { return new(T) }, func(record any) Columns { return columns(record.(*T)) }
	known, named := t.ColumnsOf(new(T)), append([]string{cmp.Or(t.Expiry, t.Value)}, t.Key...)
	for _, index := range t.Indexes {
		named = append(named, index.Columns...)
	}
	for _, name := range named {
		if known[name] == nil {
			panic(fmt.Sprintf("table %s has no column %s", t.Name, name))
		}
	}
	*list = append(*list, &t)
	return Table[T]{&t}
}

// Get returns the record with a key. If there is none, it returns the zero record and missing, which may be nil.
func (t Table[T]) Get(r Reader, key Key, missing error) (T, error) {
	return t.GetBy(r, Index{}, key, missing)
}

// GetBy is Get by the columns of a unique index.
func (t Table[T]) GetBy(r Reader, index Index, key Key, missing error) (none T, err error) {
	found, err := t.Select(r, Query{Index: index, Where: t.Matching(index, key)})
	if len(found) == 0 {
		return none, cmp.Or(err, missing)
	}
	return found[len(found)-1], nil
}

// Lookup is GetBy for many keys in one round trip. It returns the records that exist, in no set order.
func (t Table[T]) Lookup(r Reader, index Index, keys []Key) ([]T, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	return typed[T](r.Lookup(t.Layout, index, keys))
}

// Keys makes a key of each value.
func Keys[V any](values []V) []Key {
	keys := make([]Key, len(values))
	for i, value := range values {
		keys[i] = Key{value}
	}
	return keys
}

// Select returns a page of records.
func (t Table[T]) Select(r Reader, q Query) ([]T, error) { return typed[T](r.Select(t.Layout, q)) }

func typed[T any](pointers []any, err error) (records []T, _ error) {
	if err != nil {
		return nil, err
	}
	records = slices.Grow(records, len(pointers))
	for _, record := range pointers {
		records = append(records, *record.(*T))
	}
	return records, nil
}

// Put adds or overwrites records. Of two with one key, the later stays. They must not change until they are committed.
func (t Table[T]) Put(records ...T) Change {
	pointers := make([]any, len(records))
	for i := range records {
		pointers[i] = &records[i]
	}
	return t.PutAny(pointers)
}

// Add is Put for records that must be new.
func (t Table[T]) Add(records ...T) Change {
	change := t.Put(records...)
	change.Fresh = true
	return change
}

// Delete removes those of the records that exist.
func (t Table[T]) Delete(keys ...Key) Change { return Change{Table: t.Layout, Deletes: keys} }

// Update saves what edit makes of a record, and returns that. No other transaction comes between the two, so
// edit can check a version; it must neither wait nor change the key. If there is no record, Update is as Get.
func (t Table[T]) Update(tx Tx, key Key, missing error, edit func(*T) error) (none T, err error) {
	found, err := t.Lookup(tx, Index{}, []Key{key})
	if len(found) == 0 {
		return none, cmp.Or(err, missing)
	}
	if err := edit(&found[0]); err != nil {
		return none, err
	}
	return found[0], tx.Apply(t.Put(found[0]))
}

// A Purge is the removal of any number of records, which a backend does in short transactions.
type Purge struct {
	Table *Layout
	Index Index // that finds them
	Where []Condition
}

// Expired selects the records whose Expiry is before a time, and that meet any further conditions.
func (t Table[T]) Expired(before time.Time, also ...Condition) Purge {
	purge := Purge{Table: t.Layout, Where: append(also, Below(t.Expiry, before))}
	for _, index := range t.Indexes {
		if slices.Index(index.Columns, t.Expiry) == 0 && index.Where == nil {
			purge.Index = index
		}
	}
	return purge
}

// Under selects the records whose keys begin with a value.
func (t Table[T]) Under(first any) Purge {
	return Purge{Table: t.Layout, Where: []Condition{Is(t.Key[0], first)}}
}
