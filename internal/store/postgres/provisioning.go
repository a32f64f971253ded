package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/alerttx"
)

const (
	upsertAllowEntries = `
		INSERT INTO allow_list SELECT entry->>'id', entry FROM unnest($1::json[]) entry
		ON CONFLICT (id) DO UPDATE SET document = excluded.document`

	insertActivation = `INSERT INTO activations VALUES ($1, $2, $3) ON CONFLICT (code) DO `
)

// SaveAllowEntries takes the change lock, or it could deadlock with SaveProvisioned.
func (s *Store) SaveAllowEntries(ctx context.Context, entries []device.AllowEntry) error {
	return s.write(ctx, func(tx *commandTx) error {
		tx.queue(upsertAllowEntries+` WHERE allow_list.document->'claimed_at' IS NULL`, entries)
		return nil
	})
}

func (s *Store) AllowEntries(ctx context.Context, ids []string) (map[string]device.AllowEntry, error) {
	found, err := selectAll(ctx, s.pool, pgx.RowTo[device.AllowEntry], `SELECT document FROM allow_list WHERE id = ANY($1)`, ids)
	entries := make(map[string]device.AllowEntry, len(found))
	for _, entry := range found {
		entries[entry.ID] = entry
	}
	return entries, err
}

func (s *Store) ListAllowEntries(ctx context.Context, after string, limit int) ([]device.AllowEntry, error) {
	return selectAll(ctx, s.pool, pgx.RowTo[device.AllowEntry],
		`SELECT document FROM allow_list WHERE id > $1 ORDER BY id LIMIT $2`, searchable(after), limit)
}

func (s *Store) DeleteAllowEntry(ctx context.Context, id string) error {
	return s.execute(ctx, `DELETE FROM allow_list WHERE id = $1`, searchable(id))
}

func (s *Store) AddActivation(ctx context.Context, a device.Activation) error {
	added, err := selectAll(ctx, s.pool, pgx.RowTo[bool], insertActivation+`NOTHING RETURNING true`, a.Code, nanoTime(a.ExpiresAt), a)
	if err == nil && len(added) == 0 {
		return store.ErrStale
	}
	return err
}

func (s *Store) Activation(ctx context.Context, code device.UserCode) (device.Activation, error) {
	found, err := selectAll(ctx, s.pool, pgx.RowTo[device.Activation], `SELECT document FROM activations WHERE code = $1`, code)
	if len(found) == 0 {
		return device.Activation{}, err
	}
	return found[0], nil
}

func (s *Store) PruneActivations(ctx context.Context, before time.Time) error {
	return s.execute(ctx, `DELETE FROM activations WHERE expires_ns < $1`, nanoTime(before))
}

func (s *Store) SaveProvisioned(ctx context.Context, base fleet.Revision, p store.Provisioned, now time.Time) error {
	return s.write(ctx, func(tx *commandTx) error {
		err := tx.saveDevices(base, p.Devices, now)
		tx.queue(upsertAllowEntries, p.Entries)
		for _, a := range p.Activations {
			tx.queue(insertActivation+`UPDATE SET expires_ns = $2, document = $3`, a.Code, nanoTime(a.ExpiresAt), a)
		}
		return err
	})
}

func (s *Store) RaiseAlert(ctx context.Context, incident alert.Alert) error {
	return s.write(ctx, func(tx *commandTx) error { return alerttx.Raise(tx, []alert.Alert{incident}) })
}

func (s *Store) WalkAllowList(ctx context.Context, yield func(device.AllowEntry) error) error {
	return walk(ctx, s, yield, pgx.RowTo[device.AllowEntry], `SELECT document FROM allow_list`)
}

func (s *Store) WalkActivations(ctx context.Context, yield func(device.Activation) error) error {
	return walk(ctx, s, yield, pgx.RowTo[device.Activation], `SELECT document FROM activations`)
}
