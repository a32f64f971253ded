// Package node puts one server together: it opens the store, hands each part
// the others that it needs, and starts and stops them in order.
package node

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/kingfleet/kingfleet/broker"
	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/cluster"
	"github.com/kingfleet/kingfleet/internal/cluster/failover"
	"github.com/kingfleet/kingfleet/internal/registry"
	"github.com/kingfleet/kingfleet/internal/service"
	"github.com/kingfleet/kingfleet/internal/service/nodes"
	"github.com/kingfleet/kingfleet/internal/service/people"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/postgres"
)

// soloName is the name of a node that is given none.
const soloName = "local"

const reopenPause = 500 * time.Millisecond

// A Node is one server, on its own or in a cluster.
type Node struct {
	config    Config
	name      string
	listeners listeners
	stores    stores
	registry  *registry.Registry
	services  *service.All
	disk      *nodes.Disk
	slots     *cluster.Slots
	ring      cluster.Ring
	broker    *broker.Broker
	handler   http.Handler

	// parts run until their context ends, and an error from one stops the node.
	parts []func(context.Context) error

	// Welcome holds the secrets that Open made for a server without users. They are never shown again.
	Welcome people.Welcome
}

// Open takes the node's addresses, opens its store and loads the fleet. It waits for a
// standby to be promoted, for room on a full disk, and for a dump that is in an upgrade's way. Call Run next.
func Open(ctx context.Context, config Config) (*Node, error) {
	if err := cmp.Or(config.FirstFault(), checkOpenFileLimit()); err != nil {
		return nil, err
	}
	return openPatiently(ctx, config, nil)
}

// openPatiently outlasts any failure after a failover, as the node has served with this config.
func openPatiently(ctx context.Context, config Config, after *failover.Loss) (*Node, error) {
	complaints := rate.Sometimes{Interval: time.Minute}
	for {
		n := &Node{config: config, name: cmp.Or(config.Cluster.Name, soloName)}
		err := n.open(ctx, after)
		if err == nil {
			return n, nil
		}
		err = errors.Join(err, n.close())
		if after == nil && !errors.Is(err, store.ErrFull) && !errors.Is(err, postgres.ErrReadOnly) && !errors.Is(err, postgres.ErrBusy) {
			return nil, err
		}
		complaints.Do(func() { config.Log.Error("cannot start until the store takes writes; still trying", "error", err) })
		if !background.Sleep(ctx, reopenPause, nil) {
			return nil, err
		}
	}
}

// handoverDelay is the longest that a stopping node keeps its slots for the sake of work under way.
const handoverDelay = 500 * time.Millisecond

// Run serves until ctx ends or a part fails, and then closes the node.
// When PostgreSQL fails over, a fresh node takes its place.
func (n *Node) Run(ctx context.Context) error {
	for serving := n; ; {
		err := serving.serve(ctx)
		after, failedOver := errors.AsType[*failover.Loss](err)
		if !failedOver {
			return err
		}
		n.config.Log.Warn("loading everything afresh", "cause", err)
		if serving, err = openPatiently(ctx, n.config, after); err != nil {
			return nil //nolint:nilerr // it gives up only when ctx ends
		}
	}
}

func (n *Node) serve(ctx context.Context) error {
	// The slots are kept while the parts stop, so that their last writes are not fenced.
	keeping, handOver := context.WithCancel(context.WithoutCancel(ctx))
	serving, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	context.AfterFunc(serving, func() { time.AfterFunc(handoverDelay, handOver) })

	var slots sync.WaitGroup
	slots.Go(func() { n.slots.Run(keeping) })
	slots.Go(func() {
		if err := n.ring.Run(keeping); err != nil {
			fail(err)
		}
	})
	var parts sync.WaitGroup
	for _, part := range n.parts {
		parts.Go(func() {
			if err := part(serving); err != nil && serving.Err() == nil {
				fail(err)
			}
		})
	}

	parts.Wait()
	handOver()
	slots.Wait()
	if ctx.Err() != nil {
		return n.close()
	}
	return errors.Join(context.Cause(serving), n.close())
}

func (n *Node) serveDevices(ctx context.Context) error {
	n.broker.Run(ctx, n.listeners.forDevices(), n.listeners.peer)
	return nil
}

func (n *Node) close() error {
	n.listeners.close()
	return n.stores.close()
}

// ready says why the node should get no traffic. One that can store commands, but not readings, should.
func (n *Node) ready() error {
	if n.disk.Full() {
		return errors.New("the disk is full, and not even a command can be stored")
	}
	return n.broker.Ready()
}
