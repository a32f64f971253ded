package bolt

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

var sessionsBucket = []byte("mqtt_sessions") // device: state

func (s *Store) Sessions(_ context.Context, devices []fleet.DeviceNumber) (sessions []store.Session, err error) {
	err = s.presence.View(func(tx *bbolt.Tx) error {
		for _, device := range devices {
			if state := tx.Bucket(sessionsBucket).Get(key32(device)); state != nil {
				sessions = append(sessions, store.Session{Device: device, State: bytes.Clone(state)})
			}
		}
		return nil
	})
	return sessions, err
}

func (s *Store) SaveSessions(_ context.Context, sessions []store.Session) error {
	// bbolt inserts sorted keys far faster.
	sessions = slices.SortedFunc(slices.Values(sessions), func(a, b store.Session) int { return cmp.Compare(a.Device, b.Device) })
	return s.presence.Update(func(tx *bbolt.Tx) error {
		for _, session := range sessions {
			if err := tx.Bucket(sessionsBucket).Put(key32(session.Device), session.State); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Store) WalkSessions(_ context.Context, yield func(store.Session) error) error {
	return s.presence.View(func(tx *bbolt.Tx) error {
		return tx.Bucket(sessionsBucket).ForEach(func(key, state []byte) error {
			return yield(store.Session{Device: binary.BigEndian.Uint32(key), State: bytes.Clone(state)})
		})
	})
}
