package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (s *Store) Claims(ctx context.Context) (*store.Claims, error) {
	claims, err := selectAll(ctx, s.feed, func(row pgx.CollectableRow) (claim store.Claim, err error) {
		err = row.Scan(&claim.Node, &claim.Epoch)
		return claim, err
	}, `SELECT node, epoch FROM slots ORDER BY slot`)
	if err != nil {
		return nil, err
	}
	if len(claims) != fleet.SlotCount {
		return nil, fmt.Errorf("table slots has %d rows, not %d; restore the database from a backup", len(claims), fleet.SlotCount)
	}
	return (*store.Claims)(claims), nil
}

func (s *Store) ClaimSlots(ctx context.Context, node string, seen []fleet.Lease) (won []fleet.Lease, err error) {
	slots, epochs := leaseColumns(seen)
	err = s.write(ctx, func(tx *commandTx) error {
		won, err = collectIn(tx, tx.queue(`
			WITH won AS (
				UPDATE slots SET node = $1, epoch = epoch + 1
				WHERE (slot, epoch) IN (SELECT * FROM unnest($2::smallint[], $3::bigint[]))
				RETURNING slot, epoch)
			SELECT * FROM won ORDER BY array_position($2, slot)`, node, slots, epochs), scanLease)
		tx.hasNews = len(won) > 0
		return err
	})
	if err != nil {
		return nil, err
	}
	return won, nil
}

// CheckLeases locks the slots' rows, so that a claim waits for the transaction.
func (tx *commandTx) CheckLeases(leases []fleet.Lease) error {
	stale := func(lease fleet.Lease) bool { return !tx.held[lease] }
	if !slices.ContainsFunc(leases, stale) {
		return nil
	}
	slots, _ := leaseColumns(leases)
	current, err := collectIn(tx, tx.queue(`SELECT slot, epoch FROM slots WHERE slot = ANY($1) ORDER BY slot FOR SHARE`, slots), scanLease)
	if err != nil {
		return err
	}
	for _, lease := range current {
		tx.held[lease] = true
	}
	if slices.ContainsFunc(leases, stale) {
		return store.ErrFenced
	}
	return nil
}

func scanLease(row pgx.CollectableRow) (lease fleet.Lease, err error) {
	err = row.Scan(&lease.Slot, &lease.Epoch)
	return lease, err
}

func leaseColumns(leases []fleet.Lease) (slots []int16, epochs []int64) {
	for _, lease := range leases {
		slots, epochs = append(slots, int16(lease.Slot)), append(epochs, int64(lease.Epoch))
	}
	return slots, epochs
}
