package postgres

import (
	"context"
	"encoding/json"
	"time"
)

// A Peer is a node of a cluster that is at work.
type Peer struct {
	Name   string
	Addr   string // where it takes relayed devices
	InRing bool   // whether it can reach ZooKeeper

	// Settings are those on which nodes must agree, by flag. A version that lacks one leaves it out.
	Settings map[string]json.RawMessage
}

// CheckIn records that a node is at work.
func (b *Backend) CheckIn(ctx context.Context, node Peer) error {
	return b.execute(ctx, `
		INSERT INTO nodes VALUES ($1, $2, $3, now(), $4)
		ON CONFLICT (name) DO UPDATE SET peer = $2, in_ring = $3, seen = now(), settings = $4`,
		node.Name, node.Addr, node.InRing, node.Settings)
}

// Now returns the time by the database's clock.
func (b *Backend) Now(ctx context.Context) (now time.Time, err error) {
	err = readerOn(ctx, b.pool).scan([]any{&now}, `SELECT now()`)
	return now, err
}

// CheckOut records that a node has stopped.
func (b *Backend) CheckOut(ctx context.Context, node Peer) error {
	return b.execute(ctx, `DELETE FROM nodes WHERE name = $1 AND peer = $2`, node.Name, node.Addr)
}

// Peers returns, by name, the nodes that have checked in lately by the database's clock.
func (b *Backend) Peers(ctx context.Context, within time.Duration) (map[string]Peer, error) {
	return collectBy[string](readerOn(ctx, b.feed), func(p *Peer) []any { return []any{&p.Name, &p.Addr, &p.InRing, &p.Settings} },
		`SELECT name, name, peer, in_ring, settings FROM nodes WHERE seen > now() - $1::interval`, within)
}
