package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	agent "github.com/kingfleet/kingfleet/device-agent"
	"github.com/kingfleet/kingfleet/test/testbed"
)

func TestEachWayInReachesTheOwnerThroughAnotherNode(t *testing.T) {
	c := newCluster(t)
	direct := testbed.FreeAddr(t)
	owner := c.newNode("owner", "--mqtt", direct, "--mqtt-advertised", direct)
	c.put("owner", owner)
	c.start("owner", "door")
	ring := c.awaitRing("owner", "door")
	door := c.node("door")
	var ids []string
	for _, id := range c.node("owner").allow(20) {
		if ownerIn(ring, id) == "owner" {
			ids = append(ids, id)
		}
	}

	for i, way := range []string{door.mqtt, strings.Replace(door.api.URL, "http", "ws", 1) + "/mqtt", door.api.URL} {
		config := agent.Config{ID: ids[i], Server: way, API: door.api.URL, Document: filepath.Join(t.TempDir(), "device.json")}
		_, err := agent.Claim(t.Context(), config, keyOf(ids[i]))
		must(t, err)
		door.converse(ids[i], runAgent(t, config))
	}

	relayed := door.connect(c.strayOf("owner"), v5)
	relayed.subscribe(relayed.topic("owner"), 0)
	if hint := string(relayed.nextPublish().Payload); hint != direct {
		t.Errorf("the owner is said to be at %q, want %q", hint, direct)
	}
	door.changeDevice(relayed.id, "revoke")
	relayed.awaitClose()
	door.changeDevice(ids[2], "revoke")
	door.awaitOnline(ids[2], false)
}
