package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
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

// fullDiskPause is the wait between tries at a claim for which there is no room.
const fullDiskPause = 500 * time.Millisecond

// Solo is the Ring of a node that is in no cluster, and so owns every slot.
type Solo struct{ Slots *Slots }

func (s Solo) Run(ctx context.Context) error {
	everySlot := func(context.Context) (func(fleet.Slot) bool, error) {
		return func(fleet.Slot) bool { return true }, nil
	}
	err := s.Slots.Claim(ctx, everySlot)
	for tick := time.Tick(fullDiskPause); errors.Is(err, store.ErrFull) && ctx.Err() == nil; <-tick {
		err = s.Slots.Claim(ctx, everySlot)
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("claim the slots: %w", err)
	}
	for range background.Rounds(ctx, PollInterval, s.Slots.Changed) {
		if s.Slots.Leases().Count() < fleet.SlotCount {
			return errors.New("another node has taken over this database; to share it, give every node --zookeeper")
		}
	}
	return nil
}

func (Solo) Peer(fleet.Slot) (string, bool) { return "", false }

func (s Solo) Node() string { return s.Slots.node }

func (Solo) Link() Link { return LinkNone }

func (s Solo) Rebalance(context.Context) (ring.Table, error) { return ring.Table{}.Join(s.Slots.node) }
