package bolt

import (
	"bytes"
	"context"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (tx *transaction) Commands(q store.CommandQuery) ([]*command.Record, error) {
	bucket, prefix := commandIndexBucket, []byte(nil)
	switch {
	case q.Timed:
		prefix = liveTimed.prefix()
	case q.Emergencies:
		prefix = liveEmergencies.prefix()
	case q.Held:
		prefix = liveHeld.prefix()
	case q.Rollouts:
		prefix = liveRollouts.prefix()
	case q.CancelsOf != "":
		prefix = byCanceled.text(q.CancelsOf)
	case q.Device != nil:
		prefix = byDevice.prefix(key32(*q.Device)...)
	default:
		bucket = commandsBucket
	}
	var seqs []uint64
	for seq := range descending(tx.Bucket(bucket), prefix, uint64(q.Before)) {
		if len(seqs) == q.Limit {
			break
		}
		seqs = append(seqs, seq)
	}
	return tx.loadAll(seqs)
}

// WideCommands reads only the ledgers of those that do not address the device.
func (tx *transaction) WideCommands(q store.CommandQuery, floor command.Seq) ([]*command.Record, error) {
	var seqs []uint64
	ledgers := tx.Bucket(ledgersBucket)
	for seq := range descending(tx.Bucket(commandIndexBucket), wideCommands.prefix(), uint64(q.Before)) {
		if len(seqs) == q.Limit || command.Seq(seq) <= floor {
			break
		}
		var ledger command.Ledger
		if damaged := ledger.UnmarshalBinary(ledgers.Get(key64(seq))) != nil; damaged || ledger.Addresses(*q.Device) { // loading it will say how
			seqs = append(seqs, seq)
		}
	}
	return tx.loadAll(seqs)
}

func (b *Backend) CountHeld(ctx context.Context) (int, error) {
	return read(ctx, b, func(tx *transaction) (int, error) { return len(tx.seqs(liveHeld.prefix())), nil })
}

func (b *Backend) LiveCommands(ctx context.Context) (records []*command.Record, latest fleet.Revision, err error) {
	records, err = read(ctx, b, func(tx *transaction) ([]*command.Record, error) {
		latest = fleet.Revision(tx.Bucket(commandIndexBucket).Sequence())
		return tx.find(byDueTime.prefix())
	})
	return records, latest, err
}

func (b *Backend) CommandChanges(ctx context.Context, after fleet.Revision) (records []*command.Record, latest fleet.Revision, err error) {
	records, err = read(ctx, b, func(tx *transaction) ([]*command.Record, error) {
		latest = fleet.Revision(tx.Bucket(commandIndexBucket).Sequence())
		return tx.ChangedAfter(after)
	})
	return records, latest, err
}

func (tx *transaction) ChangedAfter(revision fleet.Revision) ([]*command.Record, error) {
	var seqs []uint64
	c := tx.Bucket(commandIndexBucket).Cursor()
	for key, _ := c.Seek(byRevision.prefix(key64(revision + 1)...)); bytes.HasPrefix(key, byRevision.prefix()); key, _ = c.Next() {
		seqs = append(seqs, last64(key))
	}
	return tx.loadAll(seqs)
}
