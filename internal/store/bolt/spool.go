package bolt

import (
	"bytes"
	"context"
	"encoding/binary"

	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

const spoolFile = "spool.db"

var (
	spoolBucket      = []byte("spool")       // unit, id: data
	spoolSizesBucket = []byte("spool_sizes") // unit: bytes
)

func spoolKey(unit fleet.ScaleUnit, id int64) []byte {
	return append(key32(uint32(unit)), key64(uint64(id))...)
}

func spooledBatch(key, data []byte) store.SpooledBatch {
	return store.SpooledBatch{ID: int64(last64(key)), Unit: fleet.ScaleUnit(binary.BigEndian.Uint32(key)), Data: bytes.Clone(data)}
}

func spoolSizes(tx *bbolt.Tx) map[fleet.ScaleUnit]int64 {
	sizes := make(map[fleet.ScaleUnit]int64)
	for key, size := range ascending(tx.Bucket(spoolSizesBucket), nil) {
		sizes[fleet.ScaleUnit(binary.BigEndian.Uint32(key))] = int64(last64(size))
	}
	return sizes
}

func resizeSpool(tx *bbolt.Tx, unit fleet.ScaleUnit, by int) error {
	if size := spoolSizes(tx)[unit] + int64(by); size > 0 {
		return tx.Bucket(spoolSizesBucket).Put(key32(uint32(unit)), key64(uint64(size)))
	}
	return tx.Bucket(spoolSizesBucket).Delete(key32(uint32(unit)))
}

func (b *Backend) AppendSpool(_ context.Context, batch store.SpooledBatch, limit int64) error {
	return b.spool.Update(func(tx *bbolt.Tx) error {
		for _, size := range spoolSizes(tx) {
			limit -= size
		}
		if int64(len(batch.Data)) > limit {
			return store.ErrSpoolFull
		}
		spool := tx.Bucket(spoolBucket)
		id, err := spool.NextSequence()
		if err != nil {
			return err
		}
		if err := spool.Put(spoolKey(batch.Unit, int64(id)), batch.Data); err != nil {
			return err
		}
		return resizeSpool(tx, batch.Unit, len(batch.Data))
	})
}

func (b *Backend) SpoolSizes(context.Context) (map[fleet.ScaleUnit]int64, error) {
	return look(b.spool.View, spoolSizes)
}

func (b *Backend) OldestInSpool(_ context.Context, unit fleet.ScaleUnit, size int) ([]store.SpooledBatch, error) {
	return look(b.spool.View, func(tx *bbolt.Tx) (batches []store.SpooledBatch) {
		for key, data := range ascending(tx.Bucket(spoolBucket), key32(uint32(unit))) {
			batches = append(batches, spooledBatch(key, data))
			if size -= len(data); size <= 0 {
				break
			}
		}
		return batches
	})
}

func (b *Backend) RemoveFromSpool(_ context.Context, unit fleet.ScaleUnit, ids []int64) error {
	return b.spool.Update(func(tx *bbolt.Tx) error {
		spool, freed := tx.Bucket(spoolBucket), 0
		for _, id := range ids {
			freed += len(spool.Get(spoolKey(unit, id)))
			if err := spool.Delete(spoolKey(unit, id)); err != nil {
				return err
			}
		}
		return resizeSpool(tx, unit, -freed)
	})
}

func (b *Backend) WalkSpool(_ context.Context, yield func(store.SpooledBatch) error) error {
	return b.spool.View(func(tx *bbolt.Tx) error {
		return tx.Bucket(spoolBucket).ForEach(func(key, data []byte) error { return yield(spooledBatch(key, data)) })
	})
}
