package node

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store/postgres"
	"github.com/kingfleet/kingfleet/ring/zookeeper"
)

const (
	rollInterval = time.Second
	rollLapse    = 5 * time.Second // after which a silent node is off the roll
)

// The roll is the database's own list of a cluster's working nodes, for a node
// that has no ZooKeeper to ask, or the wrong one.
type roll interface {
	CheckIn(context.Context, postgres.Peer) error
	CheckOut(context.Context, postgres.Peer) error
	Peers(ctx context.Context, within time.Duration) (map[string]postgres.Peer, error)
}

// keepRoll checks in and reads the others' addresses until ctx ends, and then checks out.
// Whatever fails is tried again, or lapses.
func (k *ringKeeper) keepRoll(ctx context.Context) {
	self, listed := postgres.Peer{Name: k.self.Name, Addr: k.self.PeerAddr, Settings: k.settings}, false
	for tick := time.Tick(rollInterval); ctx.Err() == nil; {
		changed := k.slots.Changed()
		if k.slots.Holdings().Count() > 0 { // until then, the name may be another's
			self.InRing, listed = k.membership.Connected(), true
			_ = k.roll.CheckIn(ctx, self)
		}
		if peers, err := k.roll.Peers(ctx, rollLapse); err == nil {
			k.peers.Store(&peers)
		}
		select {
		case <-tick:
		case <-changed:
		case <-ctx.Done():
		}
	}
	if listed {
		leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), rollInterval)
		defer cancel()
		_ = k.roll.CheckOut(leaving, self)
	}
}

// claimant returns the node that last claimed a slot, and its address if it is on the roll.
func (k *ringKeeper) claimant(slot fleet.Slot) (name, addr string) {
	name = k.slots.Claimant(slot)
	if peers := k.peers.Load(); peers != nil {
		addr = (*peers)[name].Addr
	}
	return name, addr
}

// admit holds a new member back while the database's nodes seem to be in another ring, since two
// rings would take the slots from each other without end. Nodes that have just died look the
// same, so it fails only once they have outlasted the roll's lapse.
func (k *ringKeeper) admit(ctx context.Context, view zookeeper.View) error {
	if k.admitted || len(view.Members) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, ringStepTimeout)
	defer cancel()
	asked := time.Now()
	peers, err := k.roll.Peers(ctx, rollLapse)
	if err != nil {
		return nil // the next poll asks again
	}
	switch rivals := k.rivalsIn(peers, view); {
	case len(rivals) == 0:
		k.admitted = true
	case k.rivalSince.IsZero():
		k.rivalSince = time.Now()
	case asked.Sub(k.rivalSince) > rollLapse:
		return fmt.Errorf("a cluster is using this database (%s) with another ZooKeeper or chroot; give this node the same --zookeeper",
			strings.Join(rivals, ", "))
	}
	return nil
}

// rivalsIn names the other nodes that say they are in a ring, unless any is in this node's.
func (k *ringKeeper) rivalsIn(peers map[string]postgres.Peer, view zookeeper.View) (rivals []string) {
	for name, peer := range peers {
		switch _, member := view.Members[name]; {
		case name == k.self.Name:
		case member:
			return nil
		case peer.InRing:
			rivals = append(rivals, name)
		}
	}
	slices.Sort(rivals)
	return rivals
}
