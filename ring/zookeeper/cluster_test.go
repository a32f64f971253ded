package zookeeper_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/kingfleet/kingfleet/ring/zookeeper"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// Sessions are short where a test waits for an expiry, and long where one would spoil it.
const shortSession, longSession = 3 * time.Second, time.Minute

type node struct {
	*zookeeper.Membership
	t     *testing.T
	name  string
	stop  context.CancelFunc
	ended chan struct{}
	err   error
}

func start(t *testing.T, name string, config zookeeper.Config) *node {
	t.Helper()
	config.Logger = slog.New(slog.DiscardHandler)
	membership, err := zookeeper.New(config, zookeeper.Member{Name: name, PeerAddr: name + ":7000", MQTTAddr: name + ":1883"})
	must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	n := &node{Membership: membership, t: t, name: name, stop: stop, ended: make(chan struct{})}
	go func() {
		defer close(n.ended)
		n.err = n.Run(ctx)
	}()
	t.Cleanup(func() { <-n.ended })
	return n
}

// join starts a node and waits until it owns slots.
func join(t *testing.T, name, servers string, session time.Duration) *node {
	t.Helper()
	n := start(t, name, zookeeper.Config{Servers: servers, SessionTimeout: session})
	n.awaitSlots()
	return n
}

func (n *node) awaitSlots() {
	n.t.Helper()
	testbed.Eventually(n.t, n.name+" to own slots", func() bool {
		table, _ := n.Confirm(n.t.Context())
		_, ok := table.Range(n.name)
		return ok
	})
}

// sees follows the node's views, by their signals alone, until the table is want.
func (n *node) sees(want string) zookeeper.View {
	n.t.Helper()
	deadline := time.After(90 * time.Second)
	for {
		view, changed := n.View()
		if view.Table.String() == want && len(view.Members) == len(view.Table.Ranges()) {
			return view
		}
		select {
		case <-changed:
		case <-deadline:
			n.t.Fatalf("%s sees %v, want %s", n.name, view, want)
		}
	}
}

func (n *node) result() error {
	n.t.Helper()
	select {
	case <-n.ended:
	case <-time.After(90 * time.Second):
		n.t.Fatalf("%s is still running", n.name)
	}
	return n.err
}

// inspect connects a stock client.
func inspect(t *testing.T, addr string) *zk.Conn {
	t.Helper()
	conn, _, err := zk.Connect([]string{addr}, longSession, zk.WithLogger(slog.NewLogLogger(slog.DiscardHandler, 0)))
	must(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
