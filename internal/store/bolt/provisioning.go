package bolt

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/alerttx"
)

var (
	allowListBucket   = []byte("allow_list")  // id: entry
	activationsBucket = []byte("activations") // user code: activation
)

func (s *Store) SaveAllowEntries(ctx context.Context, entries []device.AllowEntry) error {
	return s.write(ctx, func(tx *commandTx) error {
		list := tx.Bucket(allowListBucket)
		for _, entry := range entries {
			var stored device.AllowEntry
			_, err := getJSON(list, []byte(entry.ID), &stored)
			if err == nil && !stored.Claimed() {
				err = putJSON(list, []byte(entry.ID), entry)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Store) AllowEntries(_ context.Context, ids []string) (map[string]device.AllowEntry, error) {
	return read(s, func(tx *commandTx) (map[string]device.AllowEntry, error) {
		entries := make(map[string]device.AllowEntry)
		for _, id := range ids {
			var entry device.AllowEntry
			if found, err := getJSON(tx.Bucket(allowListBucket), []byte(id), &entry); err != nil {
				return nil, err
			} else if found {
				entries[id] = entry
			}
		}
		return entries, nil
	})
}

func (s *Store) ListAllowEntries(_ context.Context, after string, limit int) ([]device.AllowEntry, error) {
	return read(s, func(tx *commandTx) (entries []device.AllowEntry, err error) {
		c := tx.Bucket(allowListBucket).Cursor()
		for id, encoded := c.Seek([]byte(after + "\x00")); id != nil && len(entries) < limit; id, encoded = c.Next() {
			var entry device.AllowEntry
			if err := json.Unmarshal(encoded, &entry); err != nil {
				return nil, err
			}
			entries = append(entries, entry)
		}
		return entries, nil
	})
}

func (s *Store) DeleteAllowEntry(ctx context.Context, id string) error {
	return s.write(ctx, func(tx *commandTx) error { return tx.Bucket(allowListBucket).Delete([]byte(id)) })
}

func (s *Store) AddActivation(ctx context.Context, activation device.Activation) error {
	return s.write(ctx, func(tx *commandTx) error {
		activations, code := tx.Bucket(activationsBucket), []byte(activation.Code)
		if activations.Get(code) != nil {
			return store.ErrStale
		}
		return putJSON(activations, code, activation)
	})
}

func (s *Store) Activation(_ context.Context, code device.UserCode) (device.Activation, error) {
	return read(s, func(tx *commandTx) (activation device.Activation, err error) {
		_, err = getJSON(tx.Bucket(activationsBucket), []byte(code), &activation)
		return activation, err
	})
}

func (s *Store) PruneActivations(ctx context.Context, before time.Time) error {
	return pruneValues(ctx, s, activationsBucket,
		func(a device.Activation) (expired, last bool) { return a.ExpiresAt.Before(before), false },
		func(tx *commandTx, a device.Activation) error {
			return tx.Bucket(activationsBucket).Delete([]byte(a.Code))
		})
}

func (s *Store) SaveProvisioned(ctx context.Context, base fleet.Revision, p store.Provisioned, now time.Time) error {
	return s.write(ctx, func(tx *commandTx) error {
		err := tx.saveDevices(base, p.Devices, now)
		for _, entry := range p.Entries {
			err = errors.Join(err, putJSON(tx.Bucket(allowListBucket), []byte(entry.ID), entry))
		}
		for _, activation := range p.Activations {
			err = errors.Join(err, putJSON(tx.Bucket(activationsBucket), []byte(activation.Code), activation))
		}
		return err
	})
}

func (s *Store) RaiseAlert(ctx context.Context, incident alert.Alert) error {
	return s.write(ctx, func(tx *commandTx) error { return alerttx.Raise(tx, []alert.Alert{incident}) })
}

func (s *Store) WalkAllowList(ctx context.Context, yield func(device.AllowEntry) error) error {
	return walkValues(ctx, s, allowListBucket, yield)
}

func (s *Store) WalkActivations(ctx context.Context, yield func(device.Activation) error) error {
	return walkValues(ctx, s, activationsBucket, yield)
}
