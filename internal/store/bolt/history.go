package bolt

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (s *Store) Command(_ context.Context, id string) (*command.Record, error) {
	record, err := read(s, func(tx *commandTx) (*command.Record, error) { return tx.ByID(id) })
	if err == nil && record == nil {
		return nil, command.NoSuchCommand(id)
	}
	return record, err
}

func (s *Store) CommandByIdempotencyKey(_ context.Context, key string) (*command.Record, error) {
	record, err := read(s, func(tx *commandTx) (*command.Record, error) { return tx.ByIdempotencyKey(key) })
	if err == nil && record == nil {
		return nil, fleet.ErrNotFound
	}
	return record, err
}

func (s *Store) ListCommands(_ context.Context, q store.CommandQuery) ([]*command.Record, error) {
	return read(s, func(tx *commandTx) ([]*command.Record, error) {
		indexed := func(prefix []byte) iter.Seq[uint64] {
			return descending(tx.Bucket(commandIndexBucket), prefix, uint64(q.Before))
		}
		switch {
		case q.Timed:
			return tx.page(indexed(liveTimed.prefix()), q)
		case q.Emergencies:
			return tx.page(indexed(liveEmergencies.prefix()), q)
		case q.Held:
			return tx.page(indexed(liveHeld.prefix()), q)
		case q.Device == nil:
			return tx.page(descending(tx.Bucket(commandsBucket), nil, uint64(q.Before)), q)
		}

		narrow, err := tx.page(indexed(byDevice.prefix(key32(*q.Device)...)), q)
		if err != nil {
			return nil, err
		}
		wide, err := tx.page(tx.addressing(*q.Device, indexed(wideCommands.prefix()), q.Floor(narrow)), q)
		if err != nil {
			return nil, err
		}
		both := append(narrow, wide...)
		slices.SortFunc(both, func(a, b *command.Record) int { return cmp.Compare(b.Seq, a.Seq) })
		return both[:min(q.Limit, len(both))], nil
	})
}

func (s *Store) CountHeld(context.Context) (int, error) {
	return read(s, func(tx *commandTx) (int, error) { return len(tx.seqs(liveHeld.prefix())), nil })
}

func (tx *commandTx) page(seqs iter.Seq[uint64], q store.CommandQuery) (page []*command.Record, err error) {
	for seq := range seqs {
		if len(page) == q.Limit {
			break
		}
		record, err := tx.load(command.Seq(seq))
		if err != nil {
			return nil, err
		}
		page = append(page, record)
	}
	return page, nil
}

// addressing keeps the seqs above floor whose commands address a device. It reads only their ledgers.
func (tx *commandTx) addressing(device fleet.DeviceNumber, seqs iter.Seq[uint64], floor command.Seq) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		ledgers := tx.Bucket(ledgersBucket)
		for seq := range seqs {
			if command.Seq(seq) <= floor {
				return
			}
			var ledger command.Ledger
			damaged := ledger.UnmarshalBinary(ledgers.Get(key64(seq))) != nil // loading it will say how
			if (damaged || ledger.Addresses(device)) && !yield(seq) {
				return
			}
		}
	}
}

func (s *Store) Remarks(_ context.Context, cmd command.Seq, devices []fleet.DeviceNumber) (map[fleet.DeviceNumber]command.Remark, error) {
	return read(s, func(tx *commandTx) (map[fleet.DeviceNumber]command.Remark, error) {
		remarks := make(map[fleet.DeviceNumber]command.Remark)
		for _, device := range devices {
			var remark command.Remark
			found, err := getJSON(tx.Bucket(remarksBucket), remarkKey(cmd, device), &remark)
			if err != nil {
				return nil, err
			}
			if found {
				remarks[device] = remark
			}
		}
		return remarks, nil
	})
}

func (s *Store) LiveCommands(context.Context) (records []*command.Record, latest fleet.Revision, err error) {
	records, err = read(s, func(tx *commandTx) ([]*command.Record, error) {
		latest = fleet.Revision(tx.Bucket(commandIndexBucket).Sequence())
		return tx.find(byDueTime.prefix())
	})
	return records, latest, err
}

func (s *Store) CommandChanges(_ context.Context, after fleet.Revision) (records []*command.Record, latest fleet.Revision, err error) {
	records, err = read(s, func(tx *commandTx) ([]*command.Record, error) {
		latest = fleet.Revision(tx.Bucket(commandIndexBucket).Sequence())
		return tx.ChangedAfter(after)
	})
	return records, latest, err
}

func (tx *commandTx) ChangedAfter(revision fleet.Revision) ([]*command.Record, error) {
	var seqs []uint64
	c := tx.Bucket(commandIndexBucket).Cursor()
	for key, _ := c.Seek(byRevision.prefix(key64(revision + 1)...)); bytes.HasPrefix(key, byRevision.prefix()); key, _ = c.Next() {
		seqs = append(seqs, last64(key))
	}
	return tx.loadAll(seqs)
}
