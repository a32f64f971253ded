package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/test/testbed"
)

func (s *server) state(id string) api.DeviceState {
	s.t.Helper()
	state, err := api.Get[api.DeviceState](s.t.Context(), s.api, api.Path("/devices", id)+"/state")
	must(s.t, err)
	return state
}

// wantState asks only once: what was acknowledged must not need waiting for.
func (s *server) wantState(id, firmware string, count int) {
	s.t.Helper()
	state := s.state(id)
	if got := state.Reported; string(got["firmware"].Value) != firmware || string(got["count"].Value) != fmt.Sprint(count) || state.Incomplete || state.LastSeen.IsZero() {
		s.t.Errorf("%s has firmware %s and count %s, want %s and %d; incomplete: %t, last seen: %v",
			id, got["firmware"].Value, got["count"].Value, firmware, count, state.Incomplete, state.LastSeen)
	}
}

// dropReadings does as retention would, to a server that is not running.
func (s *server) dropReadings(postgresURL string) {
	s.withStores(postgresURL, func(_ *store.Store, readings store.Telemetry) {
		must(s.t, readings.EraseReadings(s.t.Context(), 0, roaring.BitmapOf(0, 1)))
	})
}

func (d *mqttDevice) countTo(last int) {
	for count := last - 20; count <= last; count++ {
		d.report(fmt.Sprintf(`{"count":%d}`, count))
	}
}

func TestNoStateIsOlderThanTheLastAcknowledgedReadingAfterAKill(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.enroll(2)
	s.connect("ac-0", v311).report(`{"firmware":"2.10","count":0}`)
	s.wantState("ac-0", `"2.10"`, 0)
	s.terminate(t) // which saves
	s.dropReadings("")
	s.start()
	s.connect("ac-0", v311).countTo(100)
	s.kill()
	s.start()
	s.wantState("ac-0", `"2.10"`, 100)

	archive, restored := filepath.Join(t.TempDir(), "backup.tar.gz"), newServer(t)
	s.cli("backup", archive)
	restored.cli("restore", archive, "--data-dir", restored.dataDir)
	restored.start()
	restored.wantState("ac-0", `"2.10"`, 100)
	if silent := s.state("ac-1"); !silent.LastSeen.IsZero() || len(silent.Reported) > 0 {
		t.Errorf("a device that never connected has the state %+v", silent)
	}
}

func TestNoStateIsOlderThanTheLastAcknowledgedReadingAfterATakeover(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.start("a", "b")
	ring, ids := c.awaitRing("a", "b"), c.node("a").enroll(2)
	ownerName := ownerIn(ring, ids[0])
	heirName := map[string]string{"a": "b", "b": "a"}[ownerName]
	owner, heir := c.node(ownerName), c.node(heirName)
	owner.connect(ids[1], v311).hangUp()
	testbed.Eventually(t, "the other node to hear of a device that only connected", func() bool { return !heir.state(ids[1]).LastSeen.IsZero() })

	d := owner.connect(ids[0], v311)
	d.report(`{"firmware":"2.10"}`)
	d.countTo(100)
	owner.kill()
	heir.wantState(ids[0], `"2.10"`, 100)
	c.awaitRing(heirName)
	heir.connect(ids[0], v311).countTo(200)
	heir.wantState(ids[0], `"2.10"`, 200)
	heir.terminate(t) // as the housekeeper, it saves
	heir.dropReadings(c.database)
	owner.start()
	owner.wantState(ids[0], `"2.10"`, 200)
}
