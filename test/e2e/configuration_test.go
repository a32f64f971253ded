package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/configuration"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// addConfiguration has a device of its own take one, and returns the paths at which the API shows that.
func (s *server) addConfiguration() (paths []string) {
	s.answer("POST /devices", `{"id":"configured"}`)
	var rekeyed api.KeyedDevice
	must(s.t, json.Unmarshal(s.answer("POST /devices/configured/key", ""), &rekeyed))
	s.answer("PUT /configurations/quiet", `{"target":{"device":"configured"},"priority":3,"values":{"led":"off"}}`)
	unit := s.listen("configured", v311, func(p *packets.Packet) { p.Connect.Password = []byte(rekeyed.Key) })
	defer unit.hangUp()
	unit.obey()
	testbed.Eventually(s.t, "the unit to be in sync", func() bool { return s.desired("configured").Sync == configuration.InSync })
	return []string{"/configurations/quiet/versions"}
}

func (s *server) desired(id string) api.DesiredState {
	state, err := api.Get[api.DeviceState](s.t.Context(), s.api, api.Path("/devices", id, "state"))
	must(s.t, err)
	return state.DesiredState
}

func TestAConfigurationStaysRightThroughATakeover(t *testing.T) {
	t.Parallel()
	database, zookeeper := testbed.Postgres(t).NewDatabase(t), testbed.ZooKeeper(t)
	join := func(name string) *server {
		return startServer(t, "--postgres", database, "--zookeeper", zookeeper.Addr, "--node-name", name, "--peer", testbed.FreeAddr(t))
	}
	owner, heir := join("owner"), join("heir") // the first keeps slot 0
	heir.enroll(2)
	file := filepath.Join(t.TempDir(), "fleet.yaml")
	must(t, os.WriteFile(file, []byte(`
configurations:
  - {name: quiet, target: {group: first}, priority: 1, values: {led: "off"}}
groups:
  - {name: first, where: 'id == "ac-0"'}`), 0o600))
	heir.cli("configurations", "apply", file)
	script := heir.addJob(`{"name":"base","script":"fleet.Broadcast().Configure(\"base\", 0, Params{\"led\": \"on\", \"log\": 1})\nreturn fleet.Device(\"ac-0\").Desired().Values"}`)
	heir.answer("POST /jobs/"+script.ID+"/run", "")
	const merged = `{"led":"off","log":1}`
	if got := heir.awaitRuns(script, job.RunSucceeded, 1)[0].Result; string(got) != merged {
		t.Errorf("the script saw %s", got)
	}
	testbed.Eventually(t, "the merge to be sent", func() bool { return heir.desired("ac-0").Command != "" })
	sent := heir.desired("ac-0").Command

	owner.kill()
	testbed.Eventually(t, "the heir to own every slot", func() bool {
		cluster, err := api.Get[api.Cluster](t.Context(), heir.api, "/cluster")
		return err == nil && len(cluster.Nodes) == 1 && cluster.Nodes[0].LastSlot-cluster.Nodes[0].FirstSlot+1 == fleet.SlotCount
	})
	unit := heir.listen("ac-0", v311)
	if got := unit.obey(); got.ID != sent || got.Name != "configure" || string(got.Params) != merged {
		t.Errorf("got %s %s %s, want command %s", got.ID, got.Name, got.Params, sent)
	}
	testbed.Eventually(t, "the unit to be in sync", func() bool { return heir.desired("ac-0").Sync == configuration.InSync })
	unit.report(`{"led":"on"}`)
	if got := unit.obey(); got.ID == sent || string(got.Params) != merged {
		t.Errorf("after another value it got %s %s", got.ID, got.Params)
	}

	if err := heir.api.Delete(t.Context(), "/groups/first"); err == nil || !strings.Contains(err.Error(), `configuration "quiet"`) {
		t.Errorf("deleting a group in use: %v", err)
	}
	must(t, os.WriteFile(file, []byte(heir.cli("configurations", "export")), 0o600))
	if plan := heir.cli("groups", "apply", file); strings.Count(plan, "keep") != 3 {
		t.Errorf("applying an export would change something:\n%s", plan)
	}
}
