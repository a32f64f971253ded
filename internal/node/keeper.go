package node

import (
	"context"
	"errors"
	"fmt"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/ownership"
)

// A keeper decides which slots the node should hold, and claims them.
type keeper interface {
	run(ctx context.Context) error

	// peer returns the address of the other node that should own a slot.
	peer(slot fleet.Slot) (addr string, ok bool)
}

func (n *Node) newKeeper() (keeper, error) {
	if n.config.clustered() {
		return n.newRingKeeper()
	}
	return soloKeeper{n.slots}, nil
}

// A soloKeeper holds every slot, for a node that is in no cluster.
type soloKeeper struct{ slots *ownership.Slots }

func (k soloKeeper) run(ctx context.Context) error {
	everySlot := func(context.Context) (func(fleet.Slot) bool, error) {
		return func(fleet.Slot) bool { return true }, nil
	}
	if err := k.slots.Claim(ctx, everySlot); err != nil {
		return fmt.Errorf("claim the slots: %w", err)
	}
	for {
		changed := k.slots.Changed()
		if k.slots.Holdings().Count() < fleet.SlotCount {
			return errors.New("another node has taken over this database; to share it, give every node --zookeeper")
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil
		}
	}
}

func (soloKeeper) peer(fleet.Slot) (string, bool) { return "", false }
