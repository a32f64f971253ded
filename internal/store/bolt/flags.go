package bolt

import (
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

var flagsBucket = []byte("flags") // device: count, time of the last

func decodeFlags(key, value []byte) reading.FlagCount {
	if value == nil {
		return reading.FlagCount{}
	}
	return reading.FlagCount{Device: binary.BigEndian.Uint32(key), Count: int64At(value, 0), LastAt: time.Unix(0, int64At(value, 8)).UTC()}
}

func (s *Store) AddFlags(_ context.Context, counts []reading.FlagCount) error {
	return s.presence.Update(func(tx *bbolt.Tx) error {
		flags := tx.Bucket(flagsBucket)
		for _, more := range counts {
			key := key32(more.Device)
			sum := decodeFlags(key, flags.Get(key)).Plus(more)
			if err := flags.Put(key, slices.Concat(key64(uint64(sum.Count)), timeKey(sum.LastAt))); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Store) Flagged(ctx context.Context, after time.Time) (*roaring.Bitmap, error) {
	flagged := roaring.New()
	return flagged, s.WalkFlags(ctx, func(c reading.FlagCount) error {
		if c.LastAt.After(after) {
			flagged.Add(c.Device)
		}
		return nil
	})
}

func (s *Store) FlagCounts(_ context.Context, devices []fleet.DeviceNumber, after time.Time) (counts []reading.FlagCount, err error) {
	err = s.presence.View(func(tx *bbolt.Tx) error {
		for _, device := range devices {
			key := key32(device)
			if c := decodeFlags(key, tx.Bucket(flagsBucket).Get(key)); c.LastAt.After(after) {
				counts = append(counts, c)
			}
		}
		return nil
	})
	return counts, err
}

func (s *Store) WalkFlags(_ context.Context, yield func(reading.FlagCount) error) error {
	return s.presence.View(func(tx *bbolt.Tx) error {
		return tx.Bucket(flagsBucket).ForEach(func(key, value []byte) error { return yield(decodeFlags(key, value)) })
	})
}
