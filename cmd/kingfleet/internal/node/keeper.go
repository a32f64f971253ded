package node

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kingfleet/kingfleet/console"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/cluster"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/ring"
)

// A keeper decides which slots the node should hold, and claims them.
type keeper interface {
	console.Ring

	run(ctx context.Context) error

	// peer returns the address of the other node that should own a slot.
	peer(slot fleet.Slot) (addr string, ok bool)
}

func (n *Node) newKeeper(ctx context.Context) (keeper, error) {
	if n.config.clustered() {
		return n.newRingKeeper()
	}
	if n.stores.roll != nil {
		if err := refuseLiveCluster(ctx, n.stores.roll); err != nil {
			return nil, err
		}
	}
	return soloKeeper{n.name, n.slots}, nil
}

// refuseLiveCluster keeps a forgotten flag from taking every slot of a running cluster.
func refuseLiveCluster(ctx context.Context, roll roll) error {
	peers, err := roll.Peers(ctx, rollLapse)
	if err != nil || len(peers) == 0 {
		return err
	}
	return fmt.Errorf("a cluster is using this database (%s); give --zookeeper to join it, or stop it first",
		strings.Join(slices.Sorted(maps.Keys(peers)), ", "))
}

// A soloKeeper holds every slot, for a node that is in no cluster.
type soloKeeper struct {
	name  string
	slots *cluster.Slots
}

func (k soloKeeper) run(ctx context.Context) error {
	everySlot := func(context.Context) (func(fleet.Slot) bool, error) {
		return func(fleet.Slot) bool { return true }, nil
	}
	err := k.slots.Claim(ctx, everySlot)
	for tick := time.Tick(reopenPause); errors.Is(err, store.ErrFull) && ctx.Err() == nil; <-tick {
		err = k.slots.Claim(ctx, everySlot)
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("claim the slots: %w", err)
	}
	for ctx.Err() == nil {
		changed := k.slots.Changed()
		if k.slots.Holdings().Count() < fleet.SlotCount {
			return errors.New("another node has taken over this database; to share it, give every node --zookeeper")
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return nil
}

func (soloKeeper) peer(fleet.Slot) (string, bool) { return "", false }

func (k soloKeeper) Node() string { return k.name }

func (soloKeeper) Link() api.Link { return api.LinkNone }

func (k soloKeeper) Rebalance(context.Context) (ring.Table, error) { return ring.Table{}.Join(k.name) }
