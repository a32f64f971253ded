package bolt

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"
	"time"

	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/series"
)

var (
	rollupsBucket    = []byte("rollups") // scope, name / start: rollup
	partsBucket      = []byte("parts")   // start, unit: rollups
	rollupFeedBucket = []byte("feed")    // revision: rollups
)

// walkSize is how many values WalkRollups reads in one transaction.
const walkSize = 256

func groupKey(scope reading.Scope, name string) []byte { return []byte(string(scope) + "/" + name) }

// boundKey is timeKey for any time at all.
func boundKey(t time.Time) []byte { return key64(uint64(series.Between(t, time.Time{}).First)) }

func (r *Readings) Rollups(_ context.Context, query store.RollupQuery) ([]reading.Rollup, error) {
	span := series.Between(query.From, query.To)
	return look(r.rollups.view, func(tx *bbolt.Tx) (rollups []reading.Rollup) {
		group := tx.Bucket(rollupsBucket).Bucket(groupKey(query.Scope, query.Name))
		if group == nil {
			return nil
		}
		c := group.Cursor()
		for key, value := c.Seek(boundKey(query.From)); key != nil && int64At(key, 0) <= span.Last; key, value = c.Next() {
			if rollups = r.AppendSoundRollups(rollups, value); query.Limit > 0 && len(rollups) == query.Limit {
				break
			}
		}
		return rollups
	})
}

func (r *Readings) RollupChanges(_ context.Context, after fleet.Revision) (rollups []reading.Rollup, latest fleet.Revision, err error) {
	err = r.rollups.view(func(tx *bbolt.Tx) error {
		feed := tx.Bucket(rollupFeedBucket)
		latest = fleet.Revision(feed.Sequence())
		c := feed.Cursor()
		for key, value := c.Seek(key64(min(after, latest) + 1)); key != nil; key, value = c.Next() {
			rollups = r.AppendSoundRollups(rollups, value)
		}
		return nil
	})
	return rollups, latest, err
}

func (r *Readings) RollupParts(_ context.Context, start time.Time) ([]store.RollupPart, error) {
	return look(r.rollups.view, func(tx *bbolt.Tx) (parts []store.RollupPart) {
		for key, value := range ascending(tx.Bucket(partsBucket), timeKey(start)) {
			parts = append(parts, partAt(key, r.AppendSoundRollups(nil, value)))
		}
		return parts
	})
}

func partAt(key []byte, rollups []reading.Rollup) store.RollupPart {
	return store.RollupPart{Unit: fleet.ScaleUnit(binary.BigEndian.Uint32(key[8:])), Start: time.Unix(0, int64At(key, 0)).UTC(), Rollups: rollups}
}

func (r *Readings) SaveRollups(_ context.Context, batch store.RollupBatch) error {
	return r.rollups.update(func(tx *bbolt.Tx) error {
		for _, part := range batch.Parts {
			key := slices.Concat(timeKey(part.Start), key32(uint32(part.Unit)))
			if err := tx.Bucket(partsBucket).Put(key, series.EncodeRollups(part.Rollups...)); err != nil {
				return err
			}
		}
		if len(batch.Rollups) == 0 {
			return nil
		}
		for _, rollup := range batch.Rollups {
			if err := putRollup(tx.Bucket(rollupsBucket), rollup); err != nil {
				return err
			}
		}
		feed := tx.Bucket(rollupFeedBucket)
		if err := putNext(feed, series.EncodeRollups(batch.Rollups...)); err != nil {
			return err
		}
		return deleteBelow(feed, key64(max(feed.Sequence(), store.RollupFeedLength)-store.RollupFeedLength+1))
	})
}

func putRollup(groups *bbolt.Bucket, rollup reading.Rollup) error {
	group, err := groups.CreateBucketIfNotExists(groupKey(rollup.Scope, rollup.Name))
	switch {
	case err != nil:
		return err
	case rollup.Devices == 0:
		return group.Delete(timeKey(rollup.Start))
	}
	group.FillPercent = 1 // starts mostly rise
	return group.Put(timeKey(rollup.Start), series.EncodeRollups(rollup))
}

func (r *Readings) PruneRollups(_ context.Context, partsBefore, rollupsBefore time.Time) error {
	return r.rollups.update(func(tx *bbolt.Tx) error {
		groups := tx.Bucket(rollupsBucket)
		for _, name := range groupNames(tx) {
			if err := deleteBelow(groups.Bucket(name), boundKey(rollupsBefore)); err != nil {
				return err
			}
		}
		return deleteBelow(tx.Bucket(partsBucket), boundKey(partsBefore))
	})
}

func groupNames(tx *bbolt.Tx) (names [][]byte) {
	for name := range ascending(tx.Bucket(rollupsBucket), nil) {
		names = append(names, bytes.Clone(name))
	}
	return names
}

func (r *Readings) WalkRollups(_ context.Context, yield func(store.RollupBatch) error) error {
	names, err := look(r.rollups.view, groupNames)
	if err != nil {
		return err
	}
	for _, name := range names {
		group := func(tx *bbolt.Tx) *bbolt.Bucket { return tx.Bucket(rollupsBucket).Bucket(name) }
		err := r.walk(group, yield, func(batch *store.RollupBatch, _, value []byte) (err error) {
			batch.Rollups, err = series.AppendRollups(batch.Rollups, value)
			return err
		})
		if err != nil {
			return err
		}
	}
	parts := func(tx *bbolt.Tx) *bbolt.Bucket { return tx.Bucket(partsBucket) }
	return r.walk(parts, yield, func(batch *store.RollupBatch, key, value []byte) error {
		rollups, err := series.AppendRollups(nil, value)
		batch.Parts = append(batch.Parts, partAt(key, rollups))
		return err
	})
}

// walk gathers a bucket into batches, and yields each outside any transaction.
func (r *Readings) walk(
	bucket func(*bbolt.Tx) *bbolt.Bucket, yield func(store.RollupBatch) error,
	gather func(batch *store.RollupBatch, key, value []byte) error,
) error {
	for next := []byte{0}; next != nil; {
		var batch store.RollupBatch
		err := r.rollups.view(func(tx *bbolt.Tx) (err error) {
			c := bucket(tx).Cursor()
			key, value := c.Seek(next)
			for n := 0; key != nil && n < walkSize && err == nil; n++ {
				err = gather(&batch, key, value)
				key, value = c.Next()
			}
			next = bytes.Clone(key)
			return err
		})
		if err == nil && len(batch.Parts)+len(batch.Rollups) > 0 {
			err = yield(batch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
