// Package operations has the subcommands that look after a deployment: its cluster, its backups, and what a restore holds back.
package operations

import (
	"context"
	"fmt"
	"net/http"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/internal/api"
)

type ClusterCommands struct {
	Status    clusterStatusCommand    `cmd:"" help:"Show each node's slots, devices and jobs."`
	Rebalance clusterRebalanceCommand `cmd:"" help:"Even out the ranges. Devices in the slots that move reconnect."`
}

type clusterStatusCommand struct{ cli.Connection }

func (c *clusterStatusCommand) Run(ctx context.Context) error {
	return showCluster(ctx, c.Connection, http.MethodGet, "/cluster")
}

type clusterRebalanceCommand struct{ cli.Connection }

func (c *clusterRebalanceCommand) Run(ctx context.Context) error {
	return showCluster(ctx, c.Connection, http.MethodPost, "/cluster/rebalance")
}

func showCluster(ctx context.Context, c cli.Connection, method, path string) error {
	cluster, err := api.Call[api.Cluster](ctx, c.Client(), method, path, nil)
	if err != nil {
		return err
	}
	if cluster.ZooKeeper == api.LinkUnreachable {
		cli.Notef("Node %s cannot reach ZooKeeper. If no node can, a dead node's slots go unserved until it is back.", cluster.ServedBy)
	}
	return c.Print(cluster, func(t *cli.Table) {
		t.Row("NODE", "SLOTS", "DEVICES", "ONLINE", "JOBS")
		for _, node := range cluster.Nodes {
			t.Row(node.Name, fmt.Sprintf("%d-%d", node.FirstSlot, node.LastSlot), node.Devices, node.Online, node.Jobs)
		}
	})
}
