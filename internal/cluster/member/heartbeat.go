package member

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store/postgres"
	"github.com/kingfleet/kingfleet/ring/zookeeper"
)

// Heartbeats give the database its own list of a cluster's working nodes, for a node
// that has no ZooKeeper to ask, or the wrong one.
const (
	heartbeatInterval = time.Second
	// Lapse is the time after which a silent node is off that list.
	Lapse = 5 * time.Second
)

// RefuseLiveCluster keeps a forgotten flag from taking every slot of a running cluster.
func RefuseLiveCluster(ctx context.Context, db *postgres.Backend) error {
	peers, err := db.Peers(ctx, Lapse)
	if err != nil || len(peers) == 0 {
		return err
	}
	return fmt.Errorf("a cluster is using this database (%s); give --zookeeper to join it, or stop it first",
		strings.Join(slices.Sorted(maps.Keys(peers)), ", "))
}

// heartbeat checks in and reads the others' addresses until ctx ends, and then checks out.
// Whatever fails is tried again, or lapses.
func (m *Member) heartbeat(ctx context.Context) {
	self, listed := postgres.Peer{Name: m.Self.Name, Addr: m.Self.PeerAddr, Settings: m.Settings}, false
	for range background.Rounds(ctx, heartbeatInterval, m.Slots.Changed) {
		if m.Slots.Leases().Count() > 0 { // until then, the name may be another's
			self.InRing, listed = m.membership.Connected(), true
			_ = m.Database.CheckIn(ctx, self)
		}
		if peers, err := m.Database.Peers(ctx, Lapse); err == nil {
			m.peers.Store(&peers)
		}
	}
	if listed {
		leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), heartbeatInterval)
		defer cancel()
		_ = m.Database.CheckOut(leaving, self)
	}
}

// claimant returns the node that last claimed a slot, and its address if it has a heartbeat.
func (m *Member) claimant(slot fleet.Slot) (name, addr string) {
	name = m.Slots.Claimant(slot)
	if peers := m.peers.Load(); peers != nil {
		addr = (*peers)[name].Addr
	}
	return name, addr
}

// admit keeps a new member out while the database's nodes seem to be in another ring, since two
// rings would take the slots from each other without end. Nodes that have just died look the
// same, so it fails only once they have outlasted the lapse.
func (m *Member) admit(ctx context.Context, view zookeeper.View) error {
	if m.admitted || len(view.Members) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, ringStepTimeout)
	defer cancel()
	asked := time.Now()
	peers, err := m.Database.Peers(ctx, Lapse)
	if err != nil {
		return nil // the next poll asks again
	}
	switch rivals := m.rivalsIn(peers, view); {
	case len(rivals) == 0:
		m.admitted = true
	case m.rivalSince.IsZero():
		m.rivalSince = time.Now()
	case asked.Sub(m.rivalSince) > Lapse:
		return fmt.Errorf("a cluster is using this database (%s) with another ZooKeeper or chroot; give this node the same --zookeeper",
			strings.Join(rivals, ", "))
	}
	return nil
}

// rivalsIn names the other nodes that say they are in a ring, unless any is in this node's.
func (m *Member) rivalsIn(peers map[string]postgres.Peer, view zookeeper.View) (rivals []string) {
	for name, peer := range peers {
		switch _, member := view.Members[name]; {
		case name == m.Self.Name:
		case member:
			return nil
		case peer.InRing:
			rivals = append(rivals, name)
		}
	}
	slices.Sort(rivals)
	return rivals
}
