package node

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

const (
	rollInterval = time.Second
	rollLapse    = 5 * time.Second // after which a silent node is off the roll
)

// The roll is the database's own list of a cluster's working nodes, for a node
// that has no ZooKeeper to ask.
type roll interface {
	CheckIn(ctx context.Context, node, peer string) error
	Peers(ctx context.Context, within time.Duration) (map[string]string, error)
}

// keepRoll checks in and reads the others' addresses until ctx ends. Whatever fails is tried again.
func (k *ringKeeper) keepRoll(ctx context.Context) {
	for tick := time.Tick(rollInterval); ctx.Err() == nil; {
		changed := k.slots.Changed()
		if k.slots.Holdings().Count() > 0 { // until then, the name may be another's
			_ = k.roll.CheckIn(ctx, k.self.Name, k.self.PeerAddr)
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
}

// claimant returns the node that last claimed a slot, and its address if it is on the roll.
func (k *ringKeeper) claimant(slot fleet.Slot) (name, addr string) {
	name = k.slots.Claimant(slot)
	if peers := k.peers.Load(); peers != nil {
		addr = (*peers)[name]
	}
	return name, addr
}
