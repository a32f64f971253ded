package bolt

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/store/table"
)

// Keys are big-endian, so that they sort as their numbers do.

func key32(n uint32) []byte { return binary.BigEndian.AppendUint32(nil, n) }

func key64[N ~uint64 | ~int](n N) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

// timeKey puts all times before 1970, the zero time among them, first.
func timeKey(t time.Time) []byte { return key64(uint64(max(0, t.Sub(time.Unix(0, 0))))) }

// last64 returns the number with which a key ends.
func last64(key []byte) uint64 { return binary.BigEndian.Uint64(key[len(key)-8:]) }

// ascending yields the entries whose keys begin with prefix. The loop must not change the bucket.
func ascending(b *bbolt.Bucket, prefix []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		c := b.Cursor()
		for k, v := c.Seek(prefix); k != nil && bytes.HasPrefix(k, prefix); k, v = c.Next() {
			if !yield(k, v) {
				return
			}
		}
	}
}

// descending yields the numbers that follow prefix in a bucket's keys, from the
// last one below before. A before of 0 starts at the highest.
func descending(b *bbolt.Bucket, prefix []byte, before uint64) iter.Seq[uint64] {
	if before == 0 {
		before = math.MaxUint64
	}
	return func(yield func(uint64) bool) {
		c := b.Cursor()
		for k, _ := seekBefore(c, slices.Concat(prefix, key64(before))); k != nil && bytes.HasPrefix(k, prefix); k, _ = c.Prev() {
			if !yield(last64(k)) {
				return
			}
		}
	}
}

// seekBefore moves to the last key that is less than one.
func seekBefore(c *bbolt.Cursor, bound []byte) (key, value []byte) {
	if key, _ = c.Seek(bound); key == nil {
		return c.Last()
	}
	return c.Prev()
}

func putJSON(b *bbolt.Bucket, key []byte, value any) error {
	encoded, err := table.Encode(value)
	if err != nil {
		return err
	}
	return b.Put(key, encoded)
}

// getJSON leaves value as it is if the key is missing.
func getJSON(b *bbolt.Bucket, key []byte, value any) (found bool, err error) {
	encoded := b.Get(key)
	if encoded == nil {
		return false, nil
	}
	return true, json.Unmarshal(encoded, value)
}

func putBitmap(b *bbolt.Bucket, key []byte, set *roaring.Bitmap) error {
	encoded, err := set.ToBytes()
	if err != nil {
		return err
	}
	return b.Put(key, encoded)
}

// getBitmap returns an empty set if the key is missing.
func getBitmap(b *bbolt.Bucket, key []byte) (*roaring.Bitmap, error) {
	set := roaring.New()
	if encoded := b.Get(key); encoded != nil {
		return set, set.UnmarshalBinary(encoded)
	}
	return set, nil
}
