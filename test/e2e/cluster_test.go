package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/test/testbed"
)

func TestNodesActAsOneServer(t *testing.T) {
	t.Parallel()
	var posts transcript
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&posts, r.Body) }))
	t.Cleanup(webhook.Close)
	c := newCluster(t, "--rollup-window", "1s", "--alert-webhook", webhook.URL)
	c.start(trio...)
	c.awaitRing(trio...)
	front, desk := c.node("a"), c.node("b") // devices come to one, people to another, and c is the owner

	// An alert is posted once, which is checked last.
	job := desk.addJob(`{"name":"doomed","cron":"0 0 0 1 1 ? 2099","http":{"url":"nobody/home"}}`)
	_, err := api.Post[api.Run](t.Context(), front.api, api.Path("/jobs", job.ID, "run"), api.RunParams{})
	must(t, err)

	// An exemption withdraws the shed that a relayed device is carrying out.
	id := c.strayOf("c")
	relayed := front.listen(id, v311)
	desk.send(`{"name":"shed","params":{"target_c":27},"for":"1h","target":{"device":%q}}`, id)
	relayed.obey()
	_, err = api.Call[api.Device](t.Context(), desk.api, http.MethodPatch, api.Path("/devices", id), api.ProfileEdit{Exempt: new(true)})
	must(t, err)
	if got := relayed.obey(); got.Name != "cancel" {
		t.Errorf("after its exemption, the device got %s", got.Name)
	}

	// Every node serves the statistics, in which a reading counts once.
	reporter := desk.enroll(1)[0]
	var watchers []*mqttDevice
	for _, name := range trio {
		watcher, _, err := dial(t, c.node(name).mqtt, "anyone", adminToken, v311)
		must(t, err)
		watcher.subscribe("statistics/elm", 1)
		watchers = append(watchers, watcher)
	}
	front.connect(reporter, v5).report(`{"power_kw":3.6}`)
	for _, watcher := range watchers {
		var rollup api.Rollup
		if payload := watcher.nextPublish().Payload; json.Unmarshal(payload, &rollup) != nil || rollup.Devices != 1 {
			t.Errorf("the statistics are %s, want those of one device", payload)
		}
	}

	// A revocation closes the connection, and no node takes the key again.
	_, err = api.Call[api.Device](t.Context(), desk.api, http.MethodPost, "/devices/"+id+"/revoke", nil)
	must(t, err)
	relayed.awaitClose()
	for _, name := range trio {
		if _, code, err := dial(t, c.node(name).mqtt, id, keyOf(id), v311); err == nil && code == 0 {
			t.Errorf("node %s took a revoked key", name)
		}
	}

	wantText(t, desk.cli("cluster", "status"), "0-255", "256-511", "512-1023")
	wantText(t, desk.cli("cluster", "rebalance"), "0-340", "341-681", "682-1023")
	testbed.Eventually(t, "the alert", func() bool { return strings.Contains(posts.String(), job.ID) })
	if posted := strings.Count(posts.String(), fmt.Sprintf(`"job_id":%q`, job.ID)); posted != 1 {
		t.Errorf("the alert was posted %d times: %s", posted, posts.String())
	}
}

// wantRefusal starts a server that must exit, and say why.
func (s *server) wantRefusal(t *testing.T, why ...string) {
	t.Helper()
	s.launch()
	if status := s.awaitExit(t); status != 1 {
		t.Errorf("exit status %d, want 1", status)
	}
	wantText(t, s.output.String(), why...)
}

func TestNodeThatWouldHarmTheClusterIsRefused(t *testing.T) {
	t.Parallel()
	c := newCluster(t)

	// A node takes over from a single server, which then stops.
	solo := startServer(t, "--postgres", c.database)
	id := solo.enroll(1)[0]
	c.start("a")
	if status := solo.awaitExit(t); status != 1 {
		t.Errorf("the single server's exit status is %d, want 1", status)
	}
	wantText(t, solo.output.String(), "another node has taken over")

	node := c.node("a")
	bystander := node.listen(id, v311)
	node.awaitOnline(id, true)
	solo.wantRefusal(t, "a cluster is using this database (a)", "give --zookeeper")
	c.newNode("a").wantRefusal(t, "a live node already has that name")
	c.newNode("b", "--zookeeper", c.zookeeper.Addr+"/elsewhere").wantRefusal(t, "another ZooKeeper or chroot")

	node.send(`{"name":"blink","target":{"all":true}}`)
	bystander.obey()
	node.awaitOnline(id, true)

	// Once the cluster has stopped, the database is free at once.
	node.terminate(t)
	solo.start()
}

func TestNodeStartsWithoutZooKeeperButNotWithoutPostgreSQL(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.newNode("a", "--postgres", strings.Replace(c.database, c.postgres.Addr, testbed.FreeAddr(t), 1)).wantRefusal(t, "cannot use PostgreSQL")
	c.start("a")
	id := c.node("a").enroll(1)[0]

	c.zookeeper.Stop()
	late := c.newNode("b")
	late.launch()
	c.put("b", late)
	c.awaitLinks(api.LinkUnreachable, "b")
	if late.ready() {
		t.Error("a node with no slots says that it is ready")
	}
	var relayed *mqttDevice
	testbed.Eventually(t, "a login by relay", func() bool {
		d, code, err := dial(t, late.mqtt, id, keyOf(id), v311)
		relayed = d
		return err == nil && code == 0
	})
	relayed.subscribe(relayed.topic("commands"), 1)
	late.send(`{"name":"blink","target":{"all":true}}`)
	relayed.obey()

	must(t, c.zookeeper.Start())
	c.awaitRing("a", "b")
}
