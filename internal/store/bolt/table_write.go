package bolt

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/table"
)

func (b *Backend) Apply(ctx context.Context, changes ...table.Change) error {
	return b.writeFileOf(ctx, changes[0].Table, func(tx *transaction) (err error) {
		for _, change := range changes {
			err = cmp.Or(err, tx.Apply(change))
		}
		return err
	})
}

func (b *Backend) writeFileOf(ctx context.Context, t *table.Layout, change func(*transaction) error) error {
	if t.Aside {
		return b.presence.Update(func(raw *bbolt.Tx) error { return change(&transaction{Tx: raw}) })
	}
	return b.write(ctx, change)
}

func (tx *transaction) Apply(change table.Change) error {
	t := change.Table
	if t == nil {
		return nil
	}
	records := placeOf(t, table.Index{})
	bucket := records.in(tx.Tx)
	if bucket == nil {
		return fmt.Errorf("table %s is aside, and joins no transaction", t.Name)
	}
	for _, values := range change.Deletes {
		if err := tx.replace(t, records.key(values, t.Key), nil); err != nil {
			return err
		}
	}
	for _, columns := range change.Puts {
		if t.Numbers(columns) {
			next, err := bucket.NextSequence()
			if err != nil {
				return err
			}
			records.parse(key64(next), t.Key, columns)
		}
		key := records.key(columns.Of(t.Key), t.Key)
		if change.Fresh && bucket.Get(key) != nil {
			return store.ErrStale
		}
		if err := tx.replace(t, key, columns); err != nil {
			return err
		}
	}
	return nil
}

// stored returns the zero row if no record has the key.
func (tx *transaction) stored(t *table.Layout, key []byte) (row, error) {
	if value := placeOf(t, table.Index{}).in(tx.Tx).Get(key); value != nil {
		return follow(tx.Tx, t, table.Query{}, key, value)
	}
	return row{}, nil
}

// replace stores a record under its key, or for nil removes the one that is there.
func (tx *transaction) replace(t *table.Layout, key []byte, columns table.Columns) error {
	if len(t.Indexes) > 0 {
		old, err := tx.stored(t, key)
		for _, index := range t.Indexes {
			err = cmp.Or(err, tx.moveEntry(t, index, key, old.columns, columns))
		}
		if err != nil {
			return err
		}
	}
	bucket := placeOf(t, table.Index{}).in(tx.Tx)
	if columns == nil {
		return bucket.Delete(key)
	}
	value, err := table.Encode(columns[t.Value])
	if err != nil {
		return err
	}
	return bucket.Put(key, value)
}

// moveEntry keeps an index up with the change of a record.
func (tx *transaction) moveEntry(t *table.Layout, index table.Index, key []byte, from, to table.Columns) (err error) {
	p, order := placeOf(t, index), t.Order(index)
	entryOf := func(columns table.Columns) []byte {
		if columns == nil || !columns.In(index) {
			return nil
		}
		return p.key(columns.Of(order), order)
	}
	bucket, old, entry := p.in(tx.Tx), entryOf(from), entryOf(to)
	if bytes.Equal(old, entry) {
		return nil
	}
	if old != nil && (!index.Unique || bytes.Equal(bucket.Get(old), key)) { // or else a newer record has the entry
		err = bucket.Delete(old)
	}
	if err != nil || entry == nil {
		return err
	}
	if p.value != nil {
		key = p.value(key)
	}
	return bucket.Put(entry, key)
}

// Purge searches outside its writes, which keeps no writer waiting, and spares an idle server the fsync of an empty transaction.
func (b *Backend) Purge(ctx context.Context, purge table.Purge) error {
	const searchBytes = 1 << 20 // what one transaction decodes
	t, q := purge.Table, table.Query{Index: purge.Index, Where: purge.Where}
	for room := 0; room <= 0; {
		room = searchBytes
		var keys [][]byte
		err := b.view(ctx, func(tx *transaction) error {
			return tx.search(t, q, func(r row) (more bool) {
				if r.columns.Meet(q.Where) {
					keys = append(keys, placeOf(t, table.Index{}).key(r.columns.Of(t.Key), t.Key))
				}
				q.After, room = r.columns.Of(t.Order(q.Index)), room-max(r.size, searchBytes/store.PruneBatch)
				return room > 0
			})
		})
		if err == nil && len(keys) > 0 {
			err = b.writeFileOf(ctx, t, func(tx *transaction) error { return tx.deleteIf(t, keys, q.Where) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// deleteIf looks at each record again, as it may have been renewed since it was found.
func (tx *transaction) deleteIf(t *table.Layout, keys [][]byte, where []table.Condition) error {
	for _, key := range keys {
		r, err := tx.stored(t, key)
		if err == nil && r.record != nil && r.columns.Meet(where) {
			err = tx.replace(t, key, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
