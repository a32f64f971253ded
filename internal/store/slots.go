package store

import (
	"context"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// A Claim says who last took a slot. One that was never taken has epoch 0.
type Claim struct {
	Node  string
	Epoch uint64
}

// Claims has a claim for each slot.
type Claims [fleet.SlotCount]Claim

// ClaimSlots gives node each slot whose epoch is still the one seen, raises
// that epoch by one, and returns the new leases. It passes over the others.
func (s *Store) ClaimSlots(ctx context.Context, node string, seen []fleet.Lease) ([]fleet.Lease, error) {
	won, err := write(ctx, s, func(tx Tx) ([]fleet.Lease, error) {
		won, err := tx.ClaimSlots(node, seen)
		if len(won) > 0 {
			tx.Announce()
		}
		return won, err
	})
	if err != nil {
		return nil, err
	}
	return won, nil
}

// writeFenced is Write under a lease, if there is one.
func (s *Store) writeFenced(ctx context.Context, lease *fleet.Lease, change func(Tx) error) error {
	return s.Write(ctx, func(tx Tx) error {
		if lease != nil {
			if err := tx.CheckLeases(*lease); err != nil {
				return err
			}
		}
		return change(tx)
	})
}
