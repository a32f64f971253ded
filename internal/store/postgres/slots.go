package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (b *Backend) Claims(ctx context.Context) (*store.Claims, error) {
	claims, err := selectAll(ctx, b.feed, pgx.RowToStructByName[store.Claim], `SELECT node, epoch FROM slots ORDER BY slot`)
	if err != nil {
		return nil, err
	}
	if len(claims) != fleet.SlotCount {
		return nil, fmt.Errorf("table slots has %d rows, not %d; restore the database from a backup", len(claims), fleet.SlotCount)
	}
	return (*store.Claims)(claims), nil
}

func (tx *transaction) ClaimSlots(node string, seen []fleet.Lease) ([]fleet.Lease, error) {
	slots, epochs := leaseColumns(seen)
	return collect(tx.reader, pgx.RowToStructByName[fleet.Lease], `
		WITH won AS (
			UPDATE slots SET node = $1, epoch = epoch + 1
			WHERE (slot, epoch) IN (SELECT * FROM unnest($2::smallint[], $3::bigint[]))
			RETURNING slot, epoch)
		SELECT * FROM won ORDER BY array_position($2, slot)`, node, slots, epochs)
}

// CheckLeases locks the slots' rows, so that a claim waits for the transaction.
func (tx *transaction) CheckLeases(leases ...fleet.Lease) error {
	stale := func(lease fleet.Lease) bool { return !tx.leases[lease] }
	if !slices.ContainsFunc(leases, stale) {
		return nil
	}
	slots, _ := leaseColumns(leases)
	current, err := collect(tx.reader, pgx.RowToStructByName[fleet.Lease], `SELECT slot, epoch FROM slots WHERE slot = ANY($1) ORDER BY slot FOR SHARE`, slots)
	if err != nil {
		return err
	}
	for _, lease := range current {
		tx.leases[lease] = true
	}
	if slices.ContainsFunc(leases, stale) {
		return store.ErrFenced
	}
	return nil
}

func leaseColumns(leases []fleet.Lease) (slots []int16, epochs []int64) {
	for _, lease := range leases {
		slots, epochs = append(slots, int16(lease.Slot)), append(epochs, int64(lease.Epoch))
	}
	return slots, epochs
}
