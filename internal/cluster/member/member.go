// Package member keeps a node in its cluster: in the ring in ZooKeeper, and by a heartbeat in
// PostgreSQL. It also tells of a node whose settings or clock differ from the others'.
package member

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kingfleet/kingfleet/internal/cluster"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/postgres"
	"github.com/kingfleet/kingfleet/ring"
	"github.com/kingfleet/kingfleet/ring/zookeeper"
)

// ringStepTimeout bounds one claim or one leave, after which the member looks at the ring again.
const ringStepTimeout = 3 * time.Second

// Config is what a Member needs of its node.
type Config struct {
	Self      zookeeper.Member
	ZooKeeper zookeeper.Config
	Settings  map[string]json.RawMessage // on which the nodes must agree, by flag
	Slots     *cluster.Slots
	Store     *store.Store
	Database  *postgres.Backend
	Log       *slog.Logger
}

// A Member is the cluster.Ring of a node in a cluster. It claims the slots that the ring's table gives the node.
type Member struct {
	Config
	membership *zookeeper.Membership
	peers      atomic.Pointer[map[string]postgres.Peer] // by their heartbeats

	withdrawn bool // out of the ring, for want of the store
	logged    ring.Table

	admitted   bool      // it has found no other ring at work in the database
	rivalSince time.Time // when it began to see one
}

// New returns a member that joins the ring when it is run.
func New(config Config) (*Member, error) {
	membership, err := zookeeper.New(config.ZooKeeper, config.Self)
	return &Member{Config: config, membership: membership}, err
}

func (m *Member) Run(ctx context.Context) error {
	var parts sync.WaitGroup
	defer parts.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	parts.Go(func() { m.heartbeat(ctx) })
	parts.Go(func() { m.watchSettings(ctx) })
	parts.Go(func() { m.watchSkew(ctx) })

	stopped := make(chan error, 1)
	parts.Go(func() { stopped <- m.membership.Run(ctx) })
	for poll := time.Tick(cluster.PollInterval); ; {
		view, changed := m.membership.View()
		if err := m.admit(ctx, view); err != nil {
			return err
		}
		m.step(ctx, view.Table)
		select {
		case <-changed:
		case <-poll:
		case err := <-stopped:
			return err
		}
	}
}

// step brings the node's slots in line with the table. Whatever fails is tried again at the next poll.
func (m *Member) step(ctx context.Context, table ring.Table) {
	ctx, cancel := context.WithTimeout(ctx, ringStepTimeout)
	defer cancel()
	if !table.Equal(m.logged) {
		m.logged = table
		m.Log.Info("the ring changed", "ring", table.String())
	}

	leases, now := m.Slots.Leases(), time.Now()
	switch {
	case m.withdrawn && leases.Fresh(now):
		m.Log.Info("the store is back; rejoining the ring")
		m.withdrawn = false
		m.membership.Rejoin()
	case m.withdrawn:
	case leases.Lost(now):
		m.Log.Warn("the store has not answered lately; leaving the ring until it does")
		m.withdrawn = true
		m.Slots.Release(func(fleet.Slot) bool { return false })
		_ = m.membership.Leave(ctx) // it goes on leaving after a timeout
	default:
		m.Slots.Release(m.assignedBy(table))
		if own, _ := table.Range(m.Self.Name); m.admitted && own.Node != "" && m.Slots.Leases().Count() < own.Len() {
			_ = m.Slots.Claim(ctx, m.confirmAssigned)
		}
	}
}

func (m *Member) confirmAssigned(ctx context.Context) (func(fleet.Slot) bool, error) {
	table, err := m.membership.Confirm(ctx)
	return m.assignedBy(table), err
}

func (m *Member) assignedBy(table ring.Table) func(fleet.Slot) bool {
	own, member := table.Range(m.Self.Name)
	return func(slot fleet.Slot) bool { return member && own.First <= int(slot) && int(slot) <= own.Last }
}

// Peer goes by the table, which has the news first. While this node or the owner
// is without ZooKeeper, the store's claims are what is left.
func (m *Member) Peer(slot fleet.Slot) (string, bool) {
	owner, addr := m.claimant(slot)
	view, _ := m.membership.View()
	assigned, _ := view.Table.Owner(int(slot))
	if member, ok := view.Members[assigned]; ok && m.membership.Connected() {
		owner, addr = member.Name, member.PeerAddr
	}
	return addr, addr != "" && owner != m.Self.Name
}

func (m *Member) Node() string { return m.Self.Name }

func (m *Member) Link() cluster.Link {
	if m.membership.Connected() {
		return cluster.LinkConnected
	}
	return cluster.LinkUnreachable
}

func (m *Member) Rebalance(ctx context.Context) (ring.Table, error) {
	return m.membership.Rebalance(ctx)
}
