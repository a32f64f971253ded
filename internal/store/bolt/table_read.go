package bolt

import (
	"fmt"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/store/table"
)

func (tx *transaction) Select(t *table.Layout, q table.Query) (records []any, err error) {
	err = tx.search(t, q, func(r row) (more bool) {
		if r.columns.Meet(q.Where) {
			records = append(records, r.record)
		}
		return q.Limit == 0 || len(records) < q.Limit
	})
	return records, err
}

func (tx *transaction) Lookup(t *table.Layout, index table.Index, keys []table.Key) (records []any, err error) {
	order, columns := placeOf(t, index), t.Order(index)
	err = tx.viewFileOf(t, func(file *bbolt.Tx) error {
		bucket := order.in(file)
		for _, values := range keys {
			key := order.key(values, columns)
			if value := bucket.Get(key); value != nil {
				r, err := follow(file, t, table.Query{Index: index}, key, value)
				if err != nil {
					return err
				}
				records = append(records, r.record)
			}
		}
		return nil
	})
	return records, err
}

func (tx *transaction) viewFileOf(t *table.Layout, read func(*bbolt.Tx) error) error {
	if t.Aside {
		return tx.presence.View(read)
	}
	return read(tx.Tx)
}

// A row is a record as it was read.
type row struct {
	record  any
	columns table.Columns
	size    int
}

// longSearch is how many records a search reads before it heeds the end of its context.
const longSearch = 1000

// search visits, in a query's order, the records that may meet its conditions.
func (tx *transaction) search(t *table.Layout, q table.Query, visit func(row) (more bool)) error {
	order, columns := placeOf(t, q.Index), t.Order(q.Index)
	fixed := q.Fixed(columns)
	prefix := order.key(fixed, columns)
	// The keys from first up to end. No column begins with 0xff.
	first, end := string(prefix), string(prefix)+"\xff"
	if len(fixed) == len(columns) {
		end = first + "\x00"
	}
	if q.After != nil {
		// It may leave out the columns that are fixed.
		if after := string(order.key(slices.Concat(fixed[:len(columns)-len(q.After)], q.After), columns)); q.Backward {
			end = min(end, after)
		} else {
			first = max(first, after+"\x00")
		}
	}
	return tx.viewFileOf(t, func(file *bbolt.Tx) error {
		c := order.in(file).Cursor()
		key, value := c.Seek([]byte(first))
		next := c.Next
		if q.Backward {
			key, value = seekBefore(c, []byte(end))
			next = c.Prev
		}
		for seen := 1; key != nil && first <= string(key) && string(key) < end; key, value = next() {
			r, err := follow(file, t, q, key, value)
			if err != nil || q.Past(r.record, r.columns, columns[len(fixed):]) || !visit(r) {
				return err
			}
			if seen++; seen > longSearch && tx.ctx.Err() != nil {
				return tx.ctx.Err()
			}
		}
		return nil
	})
}

// follow reads the record of an entry in a query's order.
func follow(file *bbolt.Tx, t *table.Layout, q table.Query, key, value []byte) (row, error) {
	record, records := t.Blank(), placeOf(t, table.Index{})
	fields := t.ColumnsOf(record)
	if q.Index.Name != "" {
		order := placeOf(t, q.Index)
		order.parse(key, t.Order(q.Index), fields)
		if order.keyOf != nil {
			value = order.keyOf(key)
		}
		key = value
		if value = records.in(file).Get(key); value == nil {
			return row{}, fmt.Errorf("%q is in the index %s but not in %s", key, q.Index.Name, t.Name)
		}
	}
	records.parse(key, t.Key, fields)
	if q.Bare {
		return row{record, fields, 0}, nil
	}
	err := table.Decode(value, fields[t.Value])
	return row{record, t.ColumnsOf(record), len(value)}, err
}
