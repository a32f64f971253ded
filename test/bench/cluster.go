package main

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// A cluster is some nodes, with their PostgreSQL and ZooKeeper.
type cluster struct {
	nodes  map[string]*kingfleet
	ranges []api.Node
}

func (r *rig) cluster(names ...string) (*cluster, error) {
	url, err := r.postgres()
	if err != nil {
		return nil, err
	}
	addr, err := testbed.FindFreeAddr()
	if err != nil {
		return nil, err
	}
	zooKeeper, err := testbed.LaunchZooKeeper(addr)
	if err != nil {
		return nil, err
	}
	r.atReset(func() { _ = zooKeeper.Close() })
	c := &cluster{nodes: make(map[string]*kingfleet)}
	for _, name := range names {
		if c.nodes[name], err = r.kingfleet("--postgres", url, "--zookeeper", addr, "--node-name", name, "--peer", "127.0.0.1:0"); err != nil {
			return nil, err
		}
	}
	return c, c.rebalance(context.Background())
}

// rebalance evens out the ranges, and learns them.
func (c *cluster) rebalance(ctx context.Context) error {
	status, err := api.Post[api.Cluster](ctx, c.nodes["a"].api, "/cluster/rebalance", nil)
	c.ranges = status.Nodes
	time.Sleep(settleTime)
	return err
}

// enroll imports a fleet, and lets every node hear of it.
func (c *cluster) enroll(ctx context.Context, size int) ([]login, error) {
	defer time.Sleep(3 * settleTime)
	return c.anyNode().enroll(ctx, size, 0)
}

func (c *cluster) anyNode() *kingfleet { return c.nodes[c.ranges[rand.N(len(c.ranges))].Name] }

func (c *cluster) owner(device string) *kingfleet { return c.nodes[c.ranges[c.rangeOf(device)].Name] }

// stranger returns a node that does not own a device.
func (c *cluster) stranger(device string) *kingfleet {
	return c.nodes[c.ranges[(c.rangeOf(device)+1)%len(c.ranges)].Name]
}

func (c *cluster) rangeOf(device string) int {
	return slices.IndexFunc(c.ranges, func(r api.Node) bool { return int(fleet.SlotOf(device)) <= r.LastSlot })
}
