// Package nodes shows people which node owns what, and evens that out when they ask.
// It also watches this node's disk. Taking slots and giving them up is left to package cluster.
package nodes

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/cluster"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/registry"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/ring"
)

var (
	MayRead      = access.Viewers
	MayRebalance = access.Administrators
)

const (
	rebalanceTimeout = 15 * time.Second
	rebalancePoll    = 50 * time.Millisecond
)

// Why a rebalance fails, though the request was sound.
var (
	ErrNoRing  = errors.New("this node cannot reach the ring in ZooKeeper; check that it is running, or ask another node")
	ErrLagging = errors.New("a node has not taken up its new range; see that all nodes are running, and rebalance again")
)

// A Service is safe for concurrent use.
type Service struct {
	// Ring is set before the first call. A node joins it only once the fleet is loaded.
	Ring cluster.Ring

	store    *store.Store
	registry *registry.Registry
	log      *slog.Logger
}

func New(store *store.Store, registry *registry.Registry, log *slog.Logger) *Service {
	return &Service{store: store, registry: registry, log: log}
}

// A Cluster is one as a node sees it.
type Cluster struct {
	Shares []Share // in order of slot
	SeenBy string
	Link   cluster.Link
}

// A Share is a range of slots that one node owns, and what falls in it.
type Share struct {
	Name                  string
	FirstSlot, LastSlot   int
	Devices, Online, Jobs int
}

// Cluster goes by the store's claims, which say who does own a slot, and need no ZooKeeper.
func (s *Service) Cluster(ctx context.Context, by access.Caller) (Cluster, error) {
	if err := MayRead.Check(by); err != nil {
		return Cluster{}, err
	}
	connected, err := s.store.Online(ctx)
	if err != nil {
		return Cluster{}, err
	}
	claims, err := s.store.Claims(ctx)
	if err != nil {
		return Cluster{}, err
	}
	jobIDs, err := s.store.JobIDs(ctx)
	var jobs [fleet.SlotCount]int
	for _, id := range jobIDs {
		jobs[fleet.SlotOf(id)]++
	}
	enrolled := s.registry.Enrolled()
	devices, online := s.registry.CountBySlot(enrolled), s.registry.CountBySlot(roaring.And(enrolled, connected))

	var shares []Share
	for slot, claim := range claims {
		if claim.Node == "" {
			continue
		}
		if slot == 0 || claims[slot-1].Node != claim.Node {
			shares = append(shares, Share{Name: claim.Node, FirstSlot: slot})
		}
		share := &shares[len(shares)-1]
		share.LastSlot = slot
		share.Devices += devices[slot]
		share.Online += online[slot]
		share.Jobs += jobs[slot]
	}
	return Cluster{shares, s.Ring.Node(), s.Ring.Link()}, err
}

// Rebalance evens out the ranges, and returns once the slots have moved.
func (s *Service) Rebalance(ctx context.Context, by access.Caller) (Cluster, error) {
	if err := MayRebalance.Check(by); err != nil {
		return Cluster{}, err
	}
	waiting, cancel := context.WithTimeout(ctx, rebalanceTimeout)
	defer cancel()
	table, err := s.Ring.Rebalance(waiting)
	if err != nil {
		s.log.Error("cannot rebalance", "error", err)
		return Cluster{}, ErrNoRing
	}
	if err := s.store.WriteAudit(ctx); err != nil {
		return Cluster{}, err
	}
	for range background.Rounds(waiting, rebalancePoll) {
		if claims, err := s.store.Claims(ctx); err != nil {
			return Cluster{}, err
		} else if follows(claims, table) {
			return s.Cluster(ctx, by)
		}
	}
	return Cluster{}, ErrLagging
}

func follows(claims *store.Claims, table ring.Table) bool {
	for slot, claim := range claims {
		if owner, _ := table.Owner(slot); owner != claim.Node {
			return false
		}
	}
	return true
}
