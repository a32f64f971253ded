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

func (b *Backend) AddFlags(_ context.Context, counts []reading.FlagCount) error {
	return b.presence.Update(func(tx *bbolt.Tx) error {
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

func (b *Backend) Flagged(_ context.Context, after time.Time) (*roaring.Bitmap, error) {
	flagged := roaring.New()
	return flagged, b.presence.View(func(tx *bbolt.Tx) error {
		for key, value := range ascending(tx.Bucket(flagsBucket), nil) {
			if c := decodeFlags(key, value); c.LastAt.After(after) {
				flagged.Add(c.Device)
			}
		}
		return nil
	})
}

func (b *Backend) FlagCounts(_ context.Context, devices []fleet.DeviceNumber, after time.Time) ([]reading.FlagCount, error) {
	return look(b.presence.View, func(tx *bbolt.Tx) (counts []reading.FlagCount) {
		for _, device := range devices {
			key := key32(device)
			if c := decodeFlags(key, tx.Bucket(flagsBucket).Get(key)); c.LastAt.After(after) {
				counts = append(counts, c)
			}
		}
		return counts
	})
}
