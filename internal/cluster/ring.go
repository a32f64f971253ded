package cluster

import (
	"context"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/ring"
)

// A Ring is a node's place among the others.
type Ring interface {
	// Run claims the slots that the node should own, and gives up the others, until ctx ends.
	Run(ctx context.Context) error
	// Peer returns the address of the other node that should own a slot.
	Peer(slot fleet.Slot) (addr string, ok bool)
	Node() string
	Link() Link
	// Rebalance returns the evened table. The nodes have yet to claim what it gives them.
	Rebalance(ctx context.Context) (ring.Table, error)
}

// A Link says whether a node can reach ZooKeeper.
type Link string

const (
	LinkNone        Link = "none" // the node is in no cluster
	LinkConnected   Link = "connected"
	LinkUnreachable Link = "unreachable"
)
