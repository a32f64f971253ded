package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (s *Store) Sessions(ctx context.Context, devices []fleet.DeviceNumber) ([]store.Session, error) {
	return selectAll(ctx, s.pool, pgx.RowToStructByPos[store.Session], `SELECT device, state FROM mqtt_sessions WHERE device = ANY($1)`, devices)
}

// SaveSessions locks rows in the order of their devices, so two nodes never deadlock.
func (s *Store) SaveSessions(ctx context.Context, sessions []store.Session) error {
	devices, states := make([]fleet.DeviceNumber, len(sessions)), make([][]byte, len(sessions))
	for i, session := range sessions {
		devices[i], states[i] = session.Device, session.State
	}
	return s.execute(ctx, `
		INSERT INTO mqtt_sessions SELECT * FROM unnest($1::bigint[], $2::bytea[]) ORDER BY 1
		ON CONFLICT (device) DO UPDATE SET state = excluded.state`, devices, states)
}

func (s *Store) WalkSessions(ctx context.Context, yield func(store.Session) error) error {
	return walk(ctx, s, yield, pgx.RowToStructByPos[store.Session], `SELECT device, state FROM mqtt_sessions`)
}
