package bolt

import (
	"context"
	"encoding/binary"
	"encoding/json"

	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/store"
)

// walkBucket decodes each JSON value of a bucket, and visits it with its key.
func walkBucket[V any](ctx context.Context, db guardedFile, bucket []byte, visit func(tx *transaction, key []byte, value V) error) error {
	return db.View(func(tx *bbolt.Tx) error {
		return tx.Bucket(bucket).ForEach(func(key, encoded []byte) error {
			var value V
			if err := json.Unmarshal(encoded, &value); err != nil {
				return err
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			return visit(&transaction{Tx: tx}, key, value)
		})
	})
}

func (b *Backend) WalkTraces(ctx context.Context, yield func(store.DeviceTrace) error) error {
	return walkBucket(ctx, b.presence, tracesBucket, func(_ *transaction, key []byte, events []device.TraceEvent) error {
		return yield(store.DeviceTrace{Device: binary.BigEndian.Uint32(key), Events: events})
	})
}

func (b *Backend) WalkCommands(ctx context.Context, yield func(store.WholeRecord) error) error {
	return walkBucket(ctx, b.db, commandsBucket, func(tx *transaction, key []byte, value commandValue) error {
		record := value.whole()
		record.Ledger = new(command.Ledger)
		if err := record.Ledger.UnmarshalBinary(tx.Bucket(ledgersBucket).Get(key)); err != nil {
			return err
		}
		return yield(store.WholeRecord{Record: record})
	})
}

func (b *Backend) WalkRemarks(ctx context.Context, yield func(store.CommandRemark) error) error {
	return walkBucket(ctx, b.db, remarksBucket, func(_ *transaction, key []byte, remark command.Remark) error {
		return yield(store.CommandRemark{Command: command.Seq(binary.BigEndian.Uint64(key)), Device: binary.BigEndian.Uint32(key[8:]), Remark: remark})
	})
}
