package bolt

import (
	"context"
	"errors"

	"github.com/RoaringBitmap/roaring/v2"
	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/store"
)

// A transaction is one on fleet.db.
type transaction struct {
	*bbolt.Tx
	ctx      context.Context
	presence *guardedFile
	hasNews  bool
	abridge  bool // whether ByID may

	// What is read once for the whole transaction.
	counters *store.Counters
	exempt   *roaring.Bitmap
}

func (b *Backend) View(ctx context.Context, read func(store.Reader) error) error {
	return b.view(ctx, func(tx *transaction) error { return read(tx) })
}

func (b *Backend) view(ctx context.Context, read func(*transaction) error) error {
	return b.db.View(func(raw *bbolt.Tx) error { return read(&transaction{Tx: raw, ctx: ctx, presence: &b.presence}) })
}

// read is view for a query with a result.
func read[T any](ctx context.Context, b *Backend, query func(*transaction) (T, error)) (result T, err error) {
	err = b.view(ctx, func(tx *transaction) error {
		result, err = query(tx)
		return err
	})
	return result, err
}

// look is read for any file, given its way to view, and a query that cannot fail.
func look[T any](view func(func(*bbolt.Tx) error) error, query func(*bbolt.Tx) T) (result T, err error) {
	err = view(func(tx *bbolt.Tx) error {
		result = query(tx)
		return nil
	})
	return result, err
}

func (b *Backend) Update(ctx context.Context, change func(store.Writer) error) error {
	return b.write(ctx, func(tx *transaction) error { return change(tx) })
}

func (b *Backend) write(ctx context.Context, change func(*transaction) error) error {
	done, err := b.turns.Take(ctx)
	if err != nil {
		return err
	}
	defer done()
	tx := transaction{ctx: ctx, presence: &b.presence}
	err = b.db.Update(func(raw *bbolt.Tx) error {
		tx.Tx = raw
		if err := change(&tx); err != nil {
			return err
		}
		return tx.saveCounters()
	})
	if err == nil && tx.hasNews {
		b.Notify()
	}
	return err
}

func (tx *transaction) Announce() { tx.hasNews = true }

// A counter is kept as a bucket's sequence.
type counter struct {
	bucket []byte
	value  *uint64
}

func countersIn(c *store.Counters) []counter {
	return []counter{
		{commandsBucket, (*uint64)(&c.CommandSeq)}, {commandIndexBucket, (*uint64)(&c.CommandRevision)},
		{devicesBucket, &c.DeviceNumbers}, {deviceChangesBucket, (*uint64)(&c.DeviceRevision)},
	}
}

func (tx *transaction) Counters() (*store.Counters, error) {
	if tx.counters == nil {
		tx.counters = new(store.Counters)
		for _, c := range countersIn(tx.counters) {
			*c.value = tx.Bucket(c.bucket).Sequence()
		}
	}
	return tx.counters, nil
}

func (tx *transaction) saveCounters() (err error) {
	if tx.counters == nil {
		return nil
	}
	for _, c := range countersIn(tx.counters) {
		if bucket := tx.Bucket(c.bucket); bucket.Sequence() != *c.value {
			err = errors.Join(err, bucket.SetSequence(*c.value))
		}
	}
	return err
}
