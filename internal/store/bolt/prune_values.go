package bolt

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"go.etcd.io/bbolt"
)

// pruneValueBytes bounds what one transaction decodes.
const pruneValueBytes = 1 << 20

// pruneValues removes the expired JSON values of a bucket, in short transactions. It
// looks at them in order, up to the first that judge calls the last worth a look.
func pruneValues[T any](ctx context.Context, s *Store, bucket []byte, judge func(T) (expired, last bool), remove func(*commandTx, T) error) error {
	for from := []byte{}; from != nil && ctx.Err() == nil; {
		// The search keeps no writer waiting, and spares an idle server the fsync of an empty transaction.
		expired, err := read(s, func(tx *commandTx) (keys [][]byte, err error) {
			keys, from, err = findExpired(tx.Bucket(bucket).Cursor(), from, judge)
			return keys, err
		})
		if len(expired) > 0 {
			err = s.write(ctx, func(tx *commandTx) (err error) {
				for _, key := range expired {
					var value T
					found, failed := getJSON(tx.Bucket(bucket), key, &value)
					if still, _ := judge(value); found && failed == nil && still { // it may have been renewed since
						failed = remove(tx, value)
					}
					err = errors.Join(err, failed)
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

// findExpired searches one transaction's worth, and says where to go on, if anywhere.
func findExpired[T any](c *bbolt.Cursor, from []byte, judge func(T) (expired, last bool)) (keys [][]byte, rest []byte, err error) {
	key, encoded := c.Seek(from)
	for room := pruneValueBytes; key != nil && room > 0; key, encoded = c.Next() {
		var value T
		if err := json.Unmarshal(encoded, &value); err != nil {
			return nil, nil, err
		}
		expired, last := judge(value)
		if expired {
			keys = append(keys, slices.Clone(key))
		}
		if last {
			return keys, nil, nil
		}
		room -= max(len(encoded), pruneValueBytes/pruneBatch)
	}
	return keys, slices.Clone(key), nil
}
