package node

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/ownership"
	"github.com/kingfleet/kingfleet/ring"
	"github.com/kingfleet/kingfleet/ring/zookeeper"
)

// ringStepTimeout bounds one claim or one leave, after which the keeper looks at the ring again.
const ringStepTimeout = 3 * time.Second

// A ringKeeper holds the slots that the ring's table gives the node.
type ringKeeper struct {
	name       string
	membership *zookeeper.Membership
	slots      *ownership.Slots
	log        *slog.Logger

	withdrawn bool // out of the ring, for want of the store
	logged    ring.Table
}

func (n *Node) newRingKeeper() (*ringKeeper, error) {
	cluster := n.config.Cluster
	membership, err := zookeeper.New(
		zookeeper.Config{Servers: cluster.ZooKeeper, Auth: cluster.ZooKeeperAuth, SessionTimeout: cluster.SessionTimeout, Logger: n.config.Log},
		zookeeper.Member{Name: n.name, PeerAddr: cmp.Or(cluster.PeerAdvertised, n.listeners.peer.Addr().String()), MQTTAddr: n.MQTTAddr()},
	)
	return &ringKeeper{name: n.name, membership: membership, slots: n.slots, log: n.config.Log}, err
}

func (k *ringKeeper) run(ctx context.Context) error {
	stopped := make(chan error, 1)
	go func() { stopped <- k.membership.Run(ctx) }()
	for poll := time.Tick(ownership.PollInterval); ; {
		view, changed := k.membership.View()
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
		if own, _ := table.Range(k.name); own.Node != "" && k.slots.Holdings().Count() < own.Len() {
			_ = k.slots.Claim(ctx, k.confirmAssigned)
		}
	}
}

func (k *ringKeeper) confirmAssigned(ctx context.Context) (func(fleet.Slot) bool, error) {
	table, err := k.membership.Confirm(ctx)
	return k.assignedBy(table), err
}

func (k *ringKeeper) assignedBy(table ring.Table) func(fleet.Slot) bool {
	own, member := table.Range(k.name)
	return func(slot fleet.Slot) bool { return member && own.First <= int(slot) && int(slot) <= own.Last }
}

func (k *ringKeeper) peer(slot fleet.Slot) (string, bool) {
	view, _ := k.membership.View()
	owner, _ := view.Table.Owner(int(slot))
	member, known := view.Members[owner]
	return member.PeerAddr, known && owner != k.name
}
