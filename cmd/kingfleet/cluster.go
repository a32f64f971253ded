package main

import (
	"context"
	"fmt"

	"github.com/kingfleet/kingfleet/internal/api"
)

type clusterCommands struct {
	Status    clusterStatusCommand    `cmd:"" help:"Show each node's slots, devices and jobs."`
	Rebalance clusterRebalanceCommand `cmd:"" help:"Even out the ranges. Devices in the slots that move reconnect."`
}

type clusterStatusCommand struct{ clientFlags }

func (c *clusterStatusCommand) Run(ctx context.Context) error {
	cluster, err := c.client().Cluster(ctx)
	if err != nil {
		return err
	}
	return c.printCluster(cluster)
}

type clusterRebalanceCommand struct{ clientFlags }

func (c *clusterRebalanceCommand) Run(ctx context.Context) error {
	cluster, err := c.client().Rebalance(ctx)
	if err != nil {
		return err
	}
	return c.printCluster(cluster)
}

func (f outputFlag) printCluster(cluster api.Cluster) error {
	if cluster.ZooKeeper == api.LinkUnreachable {
		notef("Node %s cannot reach ZooKeeper. If no node can, a dead node's slots go unserved until it is back.", cluster.ServedBy)
	}
	return f.print(cluster, func(t *table) {
		t.row("NODE", "SLOTS", "DEVICES", "ONLINE", "JOBS")
		for _, node := range cluster.Nodes {
			t.row(node.Name, fmt.Sprintf("%d-%d", node.FirstSlot, node.LastSlot), node.Devices, node.Online, node.Jobs)
		}
	})
}
