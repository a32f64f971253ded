package bolt

import (
	"bytes"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/storetest"
)

func TestDamagedTelemetry(t *testing.T) {
	storetest.Damage(t, func(t testing.TB) (store.Telemetry, func(storetest.Stored)) {
		r := openReadings(t, t.TempDir())
		r.expect(0) // which opens the unit
		return r.Readings, func(what storetest.Stored) {
			place := map[storetest.Stored]struct {
				file   *lazyFile
				bucket []byte
			}{
				storetest.LogEntries:  {r.units[0].log, logBucket},
				storetest.Marks:       {r.units[0].log, marksBucket},
				storetest.Blocks:      {r.units[0].sealed, daysBucket},
				storetest.Catalogs:    {r.units[0].sealed, headBucket},
				storetest.RollupParts: {r.rollups, partsBucket},
			}[what]
			r.must(place.file.update(func(tx *bbolt.Tx) error { return spoilFirst(tx.Bucket(place.bucket)) }))
		}
	})
}

func spoilFirst(bucket *bbolt.Bucket) error {
	key, value := bucket.Cursor().First()
	if value == nil {
		return spoilFirst(bucket.Bucket(key))
	}
	value = bytes.Clone(value)
	value[len(value)-1] ^= 1
	return bucket.Put(key, value)
}
