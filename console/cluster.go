package console

import (
	"context"
	"net/http"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/ring"
)

const (
	rebalanceTimeout = 15 * time.Second
	rebalancePoll    = 50 * time.Millisecond
)

// A Ring is a node's place among the others.
type Ring interface {
	Node() string
	Link() api.Link

	// Rebalance returns the evened table. The nodes have yet to claim what it gives them.
	Rebalance(ctx context.Context) (ring.Table, error)
}

func (s *server) clusterRoutes() {
	route(s, "GET /cluster", http.StatusOK, "Get the cluster", s.cluster)
	route(s, "POST /cluster/rebalance", http.StatusOK, "Rebalance the cluster", s.rebalance)
}

// cluster goes by the store's claims, which say who does own a slot, and need no ZooKeeper.
func (s *server) cluster(ctx context.Context, _ *struct{}) (api.Cluster, error) {
	w, err := s.whereabouts(ctx)
	if err != nil {
		return api.Cluster{}, err
	}
	jobIDs, err := s.Store.JobIDs(ctx)
	if err != nil {
		return api.Cluster{}, err
	}
	var jobs [fleet.SlotCount]int
	for _, id := range jobIDs {
		jobs[fleet.SlotOf(id)]++
	}
	enrolled := s.Registry.Enrolled()
	devices, online := s.Registry.CountBySlot(enrolled), s.Registry.CountBySlot(roaring.And(enrolled, w.online))

	nodes := []api.Node{}
	for slot, claim := range w.claims {
		if claim.Node == "" {
			continue
		}
		if slot == 0 || w.claims[slot-1].Node != claim.Node {
			nodes = append(nodes, api.Node{Name: claim.Node, FirstSlot: slot})
		}
		node := &nodes[len(nodes)-1]
		node.LastSlot = slot
		node.Devices += devices[slot]
		node.Online += online[slot]
		node.Jobs += jobs[slot]
	}
	return api.Cluster{Nodes: nodes, ServedBy: s.Ring.Node(), ZooKeeper: s.Ring.Link()}, nil
}

func (s *server) rebalance(ctx context.Context, _ *struct{}) (api.Cluster, error) {
	waiting, cancel := context.WithTimeout(ctx, rebalanceTimeout)
	defer cancel()
	table, err := s.Ring.Rebalance(waiting)
	if err != nil {
		s.Log.Error("cannot rebalance", "error", err)
		return api.Cluster{}, api.NewProblem(http.StatusServiceUnavailable,
			"this node cannot reach the ring in ZooKeeper; check that it is running, or ask another node")
	}
	if err := s.Store.WriteAudit(ctx); err != nil {
		return api.Cluster{}, err
	}
	for {
		claims, err := s.Store.Claims(ctx)
		if err != nil {
			return api.Cluster{}, err
		}
		if follows(claims, table) {
			return s.cluster(ctx, nil)
		}
		select {
		case <-time.After(rebalancePoll):
		case <-waiting.Done():
			return api.Cluster{}, api.NewProblem(http.StatusServiceUnavailable,
				"a node has not taken up its new range; see that all nodes are running, and rebalance again")
		}
	}
}

func follows(claims *store.Claims, table ring.Table) bool {
	for slot, claim := range claims {
		if owner, _ := table.Owner(slot); owner != claim.Node {
			return false
		}
	}
	return true
}
