package bolt

import (
	"context"
	"encoding/binary"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

var slotsBucket = []byte("slots") // slot: epoch, node

func (b *Backend) Claims(ctx context.Context) (*store.Claims, error) {
	return read(ctx, b, func(tx *transaction) (*store.Claims, error) {
		var claims store.Claims
		for key, value := range ascending(tx.Bucket(slotsBucket), nil) {
			claims[binary.BigEndian.Uint32(key)] = store.Claim{Epoch: binary.BigEndian.Uint64(value), Node: string(value[8:])}
		}
		return &claims, nil
	})
}

func (tx *transaction) ClaimSlots(node string, seen []fleet.Lease) (won []fleet.Lease, err error) {
	for _, lease := range seen {
		if tx.epoch(lease.Slot) != lease.Epoch {
			continue
		}
		lease.Epoch++
		if err := tx.Bucket(slotsBucket).Put(key32(uint32(lease.Slot)), append(key64(lease.Epoch), node...)); err != nil {
			return nil, err
		}
		won = append(won, lease)
	}
	return won, nil
}

func (tx *transaction) CheckLeases(leases ...fleet.Lease) error {
	for _, lease := range leases {
		if tx.epoch(lease.Slot) != lease.Epoch {
			return store.ErrFenced
		}
	}
	return nil
}

func (tx *transaction) epoch(slot fleet.Slot) uint64 {
	if value := tx.Bucket(slotsBucket).Get(key32(uint32(slot))); value != nil {
		return binary.BigEndian.Uint64(value)
	}
	return 0
}
