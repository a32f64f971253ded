package bolt

import (
	"context"
	"encoding/json"
	"errors"
)

// pruneValues removes the expired JSON values of a bucket, in short transactions. It
// looks at them in order, up to the first that judge calls the last worth a look.
func pruneValues[T any](ctx context.Context, s *Store, bucket []byte, judge func(T) (expired, last bool), remove func(*commandTx, T) error) error {
	find := func(tx *commandTx, limit int) (found []T, err error) {
		for _, encoded := range ascending(tx.Bucket(bucket), nil) {
			var value T
			if err := json.Unmarshal(encoded, &value); err != nil {
				return nil, err
			}
			expired, last := judge(value)
			if expired {
				found = append(found, value)
			}
			if last || len(found) == limit {
				break
			}
		}
		return found, nil
	}
	// Looking first spares an idle server the fsync of an empty transaction.
	found, err := read(s, func(tx *commandTx) ([]T, error) { return find(tx, 1) })
	for more := len(found) > 0; more && err == nil && ctx.Err() == nil; more = len(found) == pruneBatch {
		err = s.write(ctx, func(tx *commandTx) (err error) {
			found, err = find(tx, pruneBatch)
			for _, value := range found {
				err = errors.Join(err, remove(tx, value))
			}
			return err
		})
	}
	return err
}
