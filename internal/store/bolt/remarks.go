package bolt

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (tx *transaction) SaveRemarks(seq command.Seq, remarks map[fleet.DeviceNumber]command.Remark) (err error) {
	b := tx.Bucket(remarksBucket)
	for _, device := range slices.Sorted(maps.Keys(remarks)) {
		if remark := remarks[device]; remark.Empty() {
			err = b.Delete(remarkKey(seq, device))
		} else {
			err = putJSON(b, remarkKey(seq, device), remark)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func remarkKey(seq command.Seq, device fleet.DeviceNumber) []byte {
	return slices.Concat(key64(seq), key32(device))
}

func (b *Backend) FirstRemarks(ctx context.Context, seq command.Seq, devices []fleet.DeviceNumber) ([]command.Remark, error) {
	return read(ctx, b, func(tx *transaction) (remarks []command.Remark, err error) {
		for size := 0; len(remarks) < len(devices) && size < store.RemarkBytes; {
			var remark command.Remark
			if _, err := getJSON(tx.Bucket(remarksBucket), remarkKey(seq, devices[len(remarks)]), &remark); err != nil {
				return nil, err
			}
			remarks, size = append(remarks, remark), size+remark.Size()
		}
		return remarks, nil
	})
}

func (b *Backend) EraseRemarks(ctx context.Context, devices *roaring.Bitmap) error {
	for from := key64(0); from != nil && ctx.Err() == nil; {
		keys, err := read(ctx, b, func(tx *transaction) (keys [][]byte, _ error) {
			keys, from = tx.findRemarks(devices, from)
			return keys, nil
		})
		if len(keys) > 0 {
			err = b.write(ctx, func(tx *transaction) (err error) {
				for _, key := range keys {
					err = errors.Join(err, tx.Bucket(remarksBucket).Delete(key))
				}
				return err
			})
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// findRemarks searches a little way, skipping those of other devices, and says where to go on, if anywhere.
func (tx *transaction) findRemarks(devices *roaring.Bitmap, from []byte) (keys [][]byte, rest []byte) {
	c := tx.Bucket(remarksBucket).Cursor()
	key, remark := c.Seek(from)
	for room := store.PruneBytes; key != nil && room > 0; {
		room -= max(len(remark), store.PruneBytes/store.PruneBatch)
		seq, device := command.Seq(binary.BigEndian.Uint64(key)), binary.BigEndian.Uint32(key[8:])
		switch wanted := devices.NextValue(device); wanted {
		case int64(device):
			keys = append(keys, slices.Clone(key))
			key, remark = c.Next()
		case -1:
			key, remark = c.Seek(key64(seq + 1))
		default:
			key, remark = c.Seek(remarkKey(seq, fleet.DeviceNumber(wanted)))
		}
	}
	return keys, slices.Clone(key)
}
