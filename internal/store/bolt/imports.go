package bolt

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/store"
)

// Each import has a bucket inside importsBucket, with these keys.
var (
	importsBucket = []byte("imports")

	beganKey     = []byte("began") // gone once it is published or being discarded
	numbersKey   = []byte("numbers")
	exemptKey    = []byte("exempt")
	movedKey     = []byte("moved")
	publishedKey = []byte("published") // the revision
)

func (s *Store) StageImport(ctx context.Context, devices []device.Device, now time.Time, staged func(int)) (id store.ImportID, err error) {
	change := store.ChangeOf(devices)
	err = s.write(ctx, func(tx *commandTx) error {
		next, err := tx.Bucket(importsBucket).NextSequence()
		if err != nil {
			return err
		}
		id = store.ImportID(next)
		b, err := tx.Bucket(importsBucket).CreateBucket(key64(id))
		if err != nil {
			return err
		}
		return errors.Join(b.Put(beganKey, timeKey(now)),
			putBitmap(b, numbersKey, change.All), putBitmap(b, exemptKey, change.Exempt), putBitmap(b, movedKey, change.Moved))
	})
	if err != nil {
		return 0, err
	}

	done := 0
	for batch := range store.Batches(devices, deviceBatch, (*device.Device).Size) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		if err := s.write(ctx, func(tx *commandTx) error { return tx.stage(id, batch) }); err != nil {
			return 0, err
		}
		done += len(batch)
		staged(done)
	}
	return id, nil
}

func (tx *commandTx) stage(id store.ImportID, batch []device.Device) error {
	if tx.openImport(id) == nil {
		return store.ErrImportDiscarded
	}
	devices := tx.Bucket(devicesBucket)
	devices.FillPercent = 0.9 // numbers mostly rise, so pages need little slack
	for _, device := range batch {
		if err := tx.dropVersions(device.Number, 1); err != nil {
			return err
		}
		if err := putJSON(devices, deviceKey(device.Number, id), device); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) PublishImport(ctx context.Context, base fleet.Revision, id store.ImportID, now time.Time) error {
	return s.write(ctx, func(tx *commandTx) error {
		b := tx.openImport(id)
		if b == nil {
			return store.ErrImportDiscarded
		}
		numbers, err := getBitmap(b, numbersKey)
		if err != nil {
			return err
		}
		exempt, err := getBitmap(b, exemptKey)
		if err != nil {
			return err
		}
		moved, err := getBitmap(b, movedKey)
		if err != nil {
			return err
		}
		revision, err := tx.logDeviceChange(base, store.DeviceChange{All: numbers, Exempt: exempt, Moved: moved}, now)
		if err != nil {
			return err
		}
		return errors.Join(b.Put(publishedKey, key64(revision)), b.Delete(beganKey), b.Delete(numbersKey), b.Delete(exemptKey), b.Delete(movedKey))
	})
}

func (s *Store) DiscardImports(ctx context.Context, before time.Time) error {
	abandoned, err := read(s, func(tx *commandTx) (ids []store.ImportID, err error) {
		imports := tx.Bucket(importsBucket)
		for key := range ascending(imports, nil) {
			b := imports.Bucket(key)
			if b.Get(publishedKey) == nil && bytes.Compare(b.Get(beganKey), timeKey(before)) < 0 {
				ids = append(ids, store.ImportID(last64(key)))
			}
		}
		return ids, nil
	})
	for _, id := range abandoned {
		err = errors.Join(err, s.discardImport(ctx, id))
	}
	return err
}

// discardImport first closes the import, so that it cannot be published half removed.
func (s *Store) discardImport(ctx context.Context, id store.ImportID) error {
	var numbers []fleet.DeviceNumber
	err := s.write(ctx, func(tx *commandTx) error {
		b := tx.Bucket(importsBucket).Bucket(key64(id))
		if b == nil || b.Get(publishedKey) != nil {
			return nil
		}
		staged, err := getBitmap(b, numbersKey)
		if err != nil {
			return err
		}
		numbers = staged.ToArray()
		return b.Delete(beganKey)
	})
	if err != nil || numbers == nil {
		return err
	}
	for batch := range slices.Chunk(numbers, deviceBatch) {
		err := s.write(ctx, func(tx *commandTx) (err error) {
			for _, number := range batch {
				err = errors.Join(err, tx.Bucket(devicesBucket).Delete(deviceKey(number, id)))
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return s.write(ctx, func(tx *commandTx) error { return tx.Bucket(importsBucket).DeleteBucket(key64(id)) })
}

// openImport returns nil for an import that is published or discarded.
func (tx *commandTx) openImport(id store.ImportID) *bbolt.Bucket {
	if b := tx.Bucket(importsBucket).Bucket(key64(id)); b != nil && b.Get(beganKey) != nil {
		return b
	}
	return nil
}

// publishedAt returns 0 for an import that is not published.
func (tx *commandTx) publishedAt(id store.ImportID) fleet.Revision {
	if revision := tx.Bucket(importsBucket).Bucket(key64(id)).Get(publishedKey); revision != nil {
		return fleet.Revision(last64(revision))
	}
	return 0
}
