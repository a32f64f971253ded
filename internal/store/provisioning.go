package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/store/table"
)

// Provisioned is devices, and the entries and activations that they used up.
type Provisioned struct {
	Devices     []device.Device
	Entries     []device.AllowEntry
	Activations []device.Activation
}

// These let devices enroll themselves.
var (
	AllowList = table.Declare(&Tables, table.Layout{Name: "allow_list", Noun: "allow-list entries", Key: []string{"id"}},
		func(e *device.AllowEntry) table.Columns { return table.Columns{"id": &e.ID} })

	Activations = table.Declare(&Tables, table.Layout{Name: "activations", Noun: "activation codes", Key: []string{"code"}, Expiry: "expires_ns"},
		func(a *device.Activation) table.Columns {
			return table.Columns{"code": &a.Code, "expires_ns": &a.ExpiresAt}
		})
)

// SaveAllowEntries adds or overwrites a few thousand entries at most. It leaves a claimed one as it is.
func (s *Store) SaveAllowEntries(ctx context.Context, entries []device.AllowEntry) error {
	if err := s.room(); err != nil {
		return err
	}
	ids := make([]string, len(entries))
	for i, entry := range entries {
		ids[i] = entry.ID
	}
	return s.Write(ctx, func(tx Tx) error {
		stored, err := allowEntries(tx, ids)
		if err != nil {
			return err
		}
		if len(entries) == 1 { // as If-Match is about one
			entry := stored[ids[0]]
			entry.ID = ids[0]
			if err := Edit(ctx, &entry, func() error { entry = entries[0]; return nil }); err != nil {
				return err
			}
		}
		return tx.Apply(AllowList.Put(slices.DeleteFunc(slices.Clone(entries), func(e device.AllowEntry) bool { return stored[e.ID].Claimed() })...))
	})
}

// AllowEntries returns, by id, those that exist.
func (s *Store) AllowEntries(ctx context.Context, ids []string) (map[string]device.AllowEntry, error) {
	return allowEntries(s.Reader(ctx), ids)
}

func allowEntries(r table.Reader, ids []string) (map[string]device.AllowEntry, error) {
	found, err := AllowList.Lookup(r, table.Index{}, table.Keys(ids))
	entries := make(map[string]device.AllowEntry, len(found))
	for _, entry := range found {
		entries[entry.ID] = entry
	}
	return entries, err
}

// ListAllowEntries returns the entries whose ids come after one, in order.
func (s *Store) ListAllowEntries(ctx context.Context, after string, limit int) ([]device.AllowEntry, error) {
	return AllowList.Select(s.Reader(ctx), table.Query{After: table.Cursor(after), Limit: limit})
}

func (s *Store) DeleteAllowEntry(ctx context.Context, id string) error {
	return s.Write(ctx, func(tx Tx) error {
		entry, err := AllowList.Get(tx, table.Key{id}, nil)
		if err != nil {
			return err
		}
		return Edit(ctx, &entry, func() error { return tx.Apply(AllowList.Delete(table.Key{id})) })
	})
}

// ReopenAllowEntry lets an entry be claimed once more, and returns it. If there is none, it returns missing.
func (s *Store) ReopenAllowEntry(ctx context.Context, id string, missing error) (device.AllowEntry, error) {
	return write(ctx, s, func(tx Tx) (device.AllowEntry, error) {
		return AllowList.Update(tx, table.Key{id}, missing, func(entry *device.AllowEntry) error {
			return Edit(ctx, entry, func() error { entry.Reopen(); return nil })
		})
	})
}

// AddActivation fails with ErrStale if the code is taken.
func (s *Store) AddActivation(ctx context.Context, activation device.Activation) error {
	return s.Apply(ctx, Activations.Add(activation))
}

// Activation returns the zero value if there is none.
func (s *Store) Activation(ctx context.Context, code device.UserCode) (device.Activation, error) {
	return Activations.Get(s.Reader(ctx), table.Key{code}, nil)
}

// PruneActivations forgets those that expired before a time.
func (s *Store) PruneActivations(ctx context.Context, before time.Time) error {
	return s.Purge(ctx, Activations.Expired(before))
}

// SaveProvisioned is SaveDevices, with the rest in the same transaction.
func (s *Store) SaveProvisioned(ctx context.Context, base fleet.Revision, p Provisioned, now time.Time) error {
	reset := roaring.New()
	for _, d := range p.Devices {
		if d.KeyUnused && d.Revision != 0 {
			reset.Add(d.Number)
		}
	}
	return s.Write(ctx, func(tx Tx) error {
		return cmp.Or(
			tx.saveDevices(base, p.Devices, now), tx.changeResets(fleet.DeviceSet.With, reset),
			tx.Apply(AllowList.Put(p.Entries...)), tx.Apply(Activations.Put(p.Activations...)),
		)
	})
}
