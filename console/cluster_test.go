package console_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/cluster"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/ring"
	"github.com/kingfleet/kingfleet/ring/zookeeper"
)

// noRing is the ring of a node whose ZooKeeper is down.
type noRing struct{ cluster.Ring }

func (noRing) Node() string       { return "a" }
func (noRing) Link() cluster.Link { return cluster.LinkUnreachable }

func (noRing) Rebalance(context.Context) (ring.Table, error) {
	return ring.Table{}, zookeeper.ErrUnreachable
}

func TestRebalanceWithoutZooKeeperSaysSo(t *testing.T) {
	_, err := api.Post[api.Cluster](t.Context(), newBench(t).Client, "/cluster/rebalance", nil)
	if !api.Transient(err) || !strings.Contains(err.Error(), "ZooKeeper") {
		t.Errorf("the error is %v, want a 503 that names ZooKeeper", err)
	}
}

func TestClusterShowsWhatFallsInEachClaimedRange(t *testing.T) {
	b := newBench(t)
	if nodes := must(api.Get[api.Cluster](t.Context(), b.Client, "/cluster")).Nodes; len(nodes) > 0 {
		t.Fatalf("before any claim the nodes are %v", nodes)
	}

	// Node b gets one slot, that of ac-1.
	slot := int(fleet.SlotOf("ac-1"))
	must(b.store.ClaimSlots(t.Context(), "b", []fleet.Lease{{Slot: fleet.Slot(slot)}}))
	var rest []fleet.Lease
	for i := range fleet.Slot(fleet.SlotCount) {
		rest = append(rest, fleet.Lease{Slot: i})
	}
	must(b.store.ClaimSlots(t.Context(), "a", rest))
	b.check(b.store.SavePresence(t.Context(), "b", roaring.BitmapOf(0), nil))
	for name, deleted := range map[string]bool{"ac-1": false, "ac-2": true} { // ids that fall in the devices' slots
		b.check(b.store.SaveJob(t.Context(), job.Job{ID: name, Deleted: deleted, Version: job.Version{Spec: job.Spec{Name: name}}}))
	}

	nodes := must(api.Get[api.Cluster](t.Context(), b.Client, "/cluster")).Nodes
	if len(nodes) != 3 {
		t.Fatalf("the nodes are %v, want a on both sides of b", nodes)
	}
	want := []api.Node{
		{Name: "a", LastSlot: slot - 1, Devices: nodes[0].Devices},
		{Name: "b", FirstSlot: slot, LastSlot: slot, Devices: 1, Online: 1, Jobs: 1},
		{Name: "a", FirstSlot: slot + 1, LastSlot: fleet.SlotCount - 1, Devices: 3 - nodes[0].Devices},
	}
	if !slices.Equal(nodes, want) {
		t.Errorf("the nodes are %v, want %v", nodes, want)
	}
}
