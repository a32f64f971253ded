package migrate

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/big"
)

// A batch ends at whichever limit comes first, so that its transaction is short.
const (
	batchItems = 4096
	batchBytes = 4 << 20
)

// A kind is one sort of data, and the way to move it.
type kind struct {
	name string

	// covers names each bolt.Item that the kind accounts for.
	covers []string

	// copy returns a digest of what it read, and stored one of what the target has.
	copy, stored func(context.Context) (digest, error)
}

// A walk yields every item of a kind, in any order.
type walk[T any] func(ctx context.Context, yield func(T) error) error

// moved describes a kind that is read from the source, written to the target in
// batches, and read back. Items are compared as JSON, so that must show all of one.
func moved[T any](name string, read walk[T], write func(context.Context, []T) error, readBack walk[T], covers ...string) kind {
	return kind{
		name:   name,
		covers: covers,
		copy:   func(ctx context.Context) (digest, error) { return pour(ctx, read, write) },
		stored: func(ctx context.Context) (digest, error) {
			return pour(ctx, readBack, func(context.Context, []T) error { return nil })
		},
	}
}

// singly makes a writer of batches out of one that saves an item at a time.
func singly[T any](save func(context.Context, T) error) func(context.Context, []T) error {
	return func(ctx context.Context, batch []T) error {
		return each(batch, func(item T) error { return save(ctx, item) })
	}
}

func each[T any](items []T, visit func(T) error) error {
	for _, item := range items {
		if err := visit(item); err != nil {
			return err
		}
	}
	return nil
}

func pour[T any](ctx context.Context, read walk[T], write func(context.Context, []T) error) (d digest, err error) {
	var batch []T
	var size int
	err = read(ctx, func(item T) error {
		encoded, err := json.Marshal(item)
		if err != nil {
			return err
		}
		d.add(encoded)
		if batch, size = append(batch, item), size+len(encoded); len(batch) < batchItems && size < batchBytes {
			return nil
		}
		full := batch
		batch, size = nil, 0
		return write(ctx, full)
	})
	if err != nil || len(batch) == 0 {
		return d, err
	}
	return d, write(ctx, batch)
}

// A digest stands for a collection, whatever its order: it adds up the items' hashes.
type digest struct {
	count int
	sum   big.Int
}

func (d *digest) add(item []byte) {
	hash := sha256.Sum256(item)
	d.count++
	d.sum.Add(&d.sum, new(big.Int).SetBytes(hash[:]))
}

// move copies the kind and verifies the copy.
func (k kind) move(ctx context.Context) (count int, err error) {
	read, err := k.copy(ctx)
	if err != nil {
		return 0, fmt.Errorf("copy the %s: %w", k.name, err)
	}
	stored, err := k.stored(ctx)
	if err != nil {
		return 0, fmt.Errorf("read the %s back: %w", k.name, err)
	}
	if read.sum.Cmp(&stored.sum) != 0 {
		return 0, fmt.Errorf("the %s in PostgreSQL differ from those in the data folder (%d stored, %d read)", k.name, stored.count, read.count)
	}
	return read.count, nil
}
