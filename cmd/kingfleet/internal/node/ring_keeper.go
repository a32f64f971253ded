package node

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/cluster"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store/postgres"
	"github.com/kingfleet/kingfleet/ring"
	"github.com/kingfleet/kingfleet/ring/zookeeper"
)

// ringStepTimeout bounds one claim or one leave, after which the keeper looks at the ring again.
const ringStepTimeout = 3 * time.Second

// A ringKeeper holds the slots that the ring's table gives the node.
type ringKeeper struct {
	self       zookeeper.Member
	settings   map[string]json.RawMessage // for the roll
	membership *zookeeper.Membership
	slots      *cluster.Slots
	roll       roll
	peers      atomic.Pointer[map[string]postgres.Peer] // from the roll
	log        *slog.Logger

	withdrawn bool // out of the ring, for want of the store
	logged    ring.Table

	admitted   bool      // it has found no other ring at work in the database
	rivalSince time.Time // when it began to see one
}

func (n *Node) newRingKeeper() (*ringKeeper, error) {
	cluster := n.config.Cluster
	self := zookeeper.Member{Name: n.name, PeerAddr: cmp.Or(cluster.PeerAdvertised, n.listeners.peer.Addr().String()), MQTTAddr: n.MQTTAddr()}
	membership, err := zookeeper.New(
		zookeeper.Config{Servers: cluster.ZooKeeper, Auth: cluster.ZooKeeperAuth, SessionTimeout: cluster.SessionTimeout, Logger: n.config.Log},
		self,
	)
	k := &ringKeeper{self: self, settings: n.config.shared().byFlag(), membership: membership, slots: n.slots, roll: n.stores.roll, log: n.config.Log}
	n.services = append(n.services, func(ctx context.Context) error { return n.watchSettings(ctx, k) }, n.watchSkew)
	return k, err
}

func (k *ringKeeper) run(ctx context.Context) error {
	var parts sync.WaitGroup
	defer parts.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	parts.Go(func() { k.keepRoll(ctx) })

	stopped := make(chan error, 1)
	parts.Go(func() { stopped <- k.membership.Run(ctx) })
	for poll := time.Tick(cluster.PollInterval); ; {
		view, changed := k.membership.View()
		if err := k.admit(ctx, view); err != nil {
			return err
		}
		k.step(ctx, view.Table)
		select {
		case <-changed:
		case <-poll:
		case err := <-stopped:
			return err
		}
	}
}

// step brings the node's holdings in line with the table. Whatever fails is tried again at the next poll.
func (k *ringKeeper) step(ctx context.Context, table ring.Table) {
	ctx, cancel := context.WithTimeout(ctx, ringStepTimeout)
	defer cancel()
	if !table.Equal(k.logged) {
		k.logged = table
		k.log.Info("the ring changed", "ring", table.String())
	}

	held, now := k.slots.Holdings(), time.Now()
	switch {
	case k.withdrawn && held.Fresh(now):
		k.log.Info("the store is back; rejoining the ring")
		k.withdrawn = false
		k.membership.Rejoin()
	case k.withdrawn:
	case held.Lost(now):
		k.log.Warn("the store has not answered lately; leaving the ring until it does")
		k.withdrawn = true
		k.slots.Release(func(fleet.Slot) bool { return false })
		_ = k.membership.Leave(ctx) // it goes on leaving after a timeout
	default:
		k.slots.Release(k.assignedBy(table))
		if own, _ := table.Range(k.self.Name); k.admitted && own.Node != "" && k.slots.Holdings().Count() < own.Len() {
			_ = k.slots.Claim(ctx, k.confirmAssigned)
		}
	}
}

func (k *ringKeeper) confirmAssigned(ctx context.Context) (func(fleet.Slot) bool, error) {
	table, err := k.membership.Confirm(ctx)
	return k.assignedBy(table), err
}

func (k *ringKeeper) assignedBy(table ring.Table) func(fleet.Slot) bool {
	own, member := table.Range(k.self.Name)
	return func(slot fleet.Slot) bool { return member && own.First <= int(slot) && int(slot) <= own.Last }
}

// peer goes by the table, which has the news first. While this node or the owner
// is without ZooKeeper, the store's claims are what is left.
func (k *ringKeeper) peer(slot fleet.Slot) (string, bool) {
	owner, addr := k.claimant(slot)
	view, _ := k.membership.View()
	assigned, _ := view.Table.Owner(int(slot))
	if member, ok := view.Members[assigned]; ok && k.membership.Connected() {
		owner, addr = member.Name, member.PeerAddr
	}
	return addr, addr != "" && owner != k.self.Name
}

func (k *ringKeeper) Node() string { return k.self.Name }

func (k *ringKeeper) Link() api.Link {
	if k.membership.Connected() {
		return api.LinkConnected
	}
	return api.LinkUnreachable
}

func (k *ringKeeper) Rebalance(ctx context.Context) (ring.Table, error) {
	return k.membership.Rebalance(ctx)
}
