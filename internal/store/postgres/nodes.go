package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// CheckIn records that a node of a cluster is at work, and where it takes relayed devices.
func (s *Store) CheckIn(ctx context.Context, node, peer string) error {
	return s.execute(ctx, `INSERT INTO nodes VALUES ($1, $2, now()) ON CONFLICT (name) DO UPDATE SET peer = $2, seen = now()`, node, peer)
}

// Peers returns, by name, the addresses of the nodes that have checked in lately by the database's clock.
func (s *Store) Peers(ctx context.Context, within time.Duration) (map[string]string, error) {
	peers := make(map[string]string)
	_, err := selectAll(ctx, s.feed, func(row pgx.CollectableRow) (name string, err error) {
		var peer string
		err = row.Scan(&name, &peer)
		peers[name] = peer
		return name, err
	}, `SELECT name, peer FROM nodes WHERE seen > now() - $1::interval`, within)
	return peers, err
}
