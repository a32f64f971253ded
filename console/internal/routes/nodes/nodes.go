// Package nodes has the routes of the cluster.
package nodes

import (
	"context"
	"errors"
	"net/http"

	"github.com/kingfleet/kingfleet/console/internal/rest"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/service"
	"github.com/kingfleet/kingfleet/internal/service/nodes"
)

// Add adds the routes of the cluster.
func Add(a *rest.API, all *service.All) {
	rebalance := func(ctx context.Context, by access.Caller) (nodes.Cluster, error) {
		cluster, err := all.Nodes.Rebalance(ctx, by)
		if errors.Is(err, nodes.ErrNoRing) || errors.Is(err, nodes.ErrLagging) {
			err = api.NewProblem(http.StatusServiceUnavailable, err.Error())
		}
		return cluster, err
	}
	rest.Add(a, nodes.MayRead, "GET /cluster", "Get the cluster", rest.Shown(rest.Plain(all.Nodes.Cluster), show))
	rest.Add(a, nodes.MayRebalance, "POST /cluster/rebalance", "Rebalance the cluster", rest.Shown(rest.Plain(rebalance), show))
}

func show(c nodes.Cluster) api.Cluster {
	return api.Cluster{Nodes: api.Each(c.Shares, func(s nodes.Share) api.Node { return api.Node(s) }), ServedBy: c.SeenBy, ZooKeeper: api.Link(c.Link)}
}
