//go:build unix

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// A provingGround is a cluster that can be harmed. Node c reaches the servers over links of its
// own, and all reach the database of scale unit 1 over another.
type provingGround struct {
	*cluster
	devices                       []string
	toZooKeeper, toPostgres, unit *testbed.Link

	outage time.Duration // of ZooKeeper
	victim string        // of the faults that may strike any node
	rounds int
}

func newProvingGround(t *testing.T, sessionTimeout time.Duration) *provingGround {
	c := newCluster(t, "--session-timeout", sessionTimeout.String(), "--scale-unit-size", fmt.Sprint(unitSize))
	g := &provingGround{
		cluster: c, outage: sessionTimeout + time.Second, victim: "b",
		toZooKeeper: testbed.Proxy(t, c.zookeeper.Addr), toPostgres: testbed.Proxy(t, c.postgres.Addr), unit: testbed.Proxy(t, c.postgres.Addr),
	}
	c.flags = append(c.flags, "--unit-database", "1="+c.through(g.unit, c.postgres.NewDatabase(t)))
	c.start("a", "b")
	third := c.newNode("c", "--zookeeper", g.toZooKeeper.Addr, "--postgres", c.through(g.toPostgres, c.database))
	third.start()
	c.put("c", third)
	g.devices = c.node("a").enroll(2 * unitSize)
	return g
}

// A fault strikes the nodes a, b and c while traffic flows, and mends what it broke.
type fault struct {
	name   string
	strike func(*provingGround, *traffic)
}

var (
	deaths = []fault{
		{"a node is killed", func(g *provingGround, tr *traffic) { g.kill(tr, g.victim) }},
		{"the oldest member is killed", func(g *provingGround, tr *traffic) { g.kill(tr, g.oldest()) }},
		{"two nodes die at once", func(g *provingGround, tr *traffic) { g.kill(tr, allBut(g.victim)...) }},
		{"a node is paused past its session", (*provingGround).pause},
		{"a node is cut from ZooKeeper", (*provingGround).cutFromZooKeeper},
		{"a node is cut from PostgreSQL", (*provingGround).cutFromPostgres},
		{"PostgreSQL restarts", (*provingGround).restartPostgres},
	}

	// These hold that some devices stay connected, so a session must not expire by accident.
	disturbances = []fault{
		{"a node joins in mid-broadcast", (*provingGround).joinInMidBroadcast},
		{"the nodes restart in turn", (*provingGround).restartInTurn},
		{"ZooKeeper is down", (*provingGround).stopZooKeeper},
		{"ZooKeeper loses its data", (*provingGround).wipeZooKeeper},
		{"a scale unit's database is down", (*provingGround).stopUnit},
	}
)

func TestClusterKeepsItsPromisesThroughDeaths(t *testing.T) {
	t.Parallel()
	newProvingGround(t, 2*time.Second).endure(deaths...)
}

func TestClusterKeepsItsPromisesThroughDisturbances(t *testing.T) {
	t.Parallel()
	newProvingGround(t, 6*time.Second).endure(disturbances...)
}

func (g *provingGround) endure(faults ...fault) {
	for _, f := range faults {
		began := time.Now()
		g.t.Logf("%s…", f.name)
		tr := g.newTraffic()
		f.strike(g, tr)
		g.awaitRing(trio...)
		tr.awaitProgress()
		tr.check()
		g.t.Logf("…%d commands and %d jobs checked, in %v", len(tr.accepted), len(tr.jobs), time.Since(began).Round(time.Second))
	}
}

func (g *provingGround) newTraffic() *traffic {
	g.rounds++
	g.awaitRing(trio...)
	return g.startTraffic(fmt.Sprint("round", g.rounds), g.devices)
}

func (g *provingGround) kill(tr *traffic, names ...string) {
	for _, name := range names {
		g.node(name).kill()
	}
	g.awaitRing(allBut(names...)...)
	tr.awaitProgress()
	g.start(names...)
}

// pause leaves two traps in the paused node's sockets: a reply, and a subscription that would bring a canceled shed.
func (g *provingGround) pause(tr *traffic) {
	node, other := g.node("c"), g.node("a")
	replier, latecomer := node.listen(g.strayOf("c"), v311), node.connect(g.strayOf("c"), v311)
	shed := node.send(`{"name":"shed","params":{"target_c":27},"for":"1h","target":{"device":%q}}`, latecomer.id)
	blink := node.send(`{"name":"blink","target":{"device":%q}}`, replier.id)
	replier.next() // so the node has read the shed too

	must(g.t, node.Process.Signal(syscall.SIGSTOP))
	g.awaitRing("a", "b")
	tr.whileExiled("c", func() {
		_, err := api.Post[api.Command](g.t.Context(), other.api, api.Path("/commands", shed.ID, "cancel"), nil)
		must(g.t, err)
		must(g.t, replier.post(replier.topic("replies"), fmt.Sprintf(`{"id":%q,"status":"succeeded"}`, blink.ID)))
		must(g.t, latecomer.write(packets.Packet{
			FixedHeader: packets.FixedHeader{Type: packets.Subscribe, Qos: 1},
			PacketID:    1, Filters: packets.Subscriptions{{Filter: latecomer.topic("commands"), Qos: 1}},
		}))
	})
	must(g.t, node.Process.Signal(syscall.SIGCONT))

	replier.wantClosedWithout(packets.Puback)
	latecomer.wantClosedWithout(packets.Publish)
	other.wantCounts(blink.ID, command.Counts{command.Queued: 1})
}

// wantClosedWithout reads until the server closes, and requires that no packet of one type comes.
func (d *mqttDevice) wantClosedWithout(kind byte) {
	d.t.Helper()
	for {
		switch pk, err := d.read(); {
		case errors.Is(err, os.ErrDeadlineExceeded):
			d.t.Fatalf("the connection of %s stayed open", d.id)
		case err != nil:
			return
		case pk.FixedHeader.Type == kind:
			d.t.Fatalf("%s got a %s %s", d.id, packets.PacketNames[kind], pk.Payload)
		}
	}
}

func (g *provingGround) cutFromZooKeeper(tr *traffic) {
	id := g.strayOf("c")
	g.toZooKeeper.BlackHole()
	g.awaitRing("a", "b")
	tr.whileExiled("c", func() {
		tr.awaitProgress()
		// The node still serves the API, and relays to whoever has claimed its slots.
		g.awaitLinks(api.LinkUnreachable, "c")
		node := g.node("c")
		relayed := node.listen(id, v311)
		node.send(`{"name":"blink","target":{"device":%q}}`, id)
		relayed.obey()
	})
	g.toZooKeeper.Restore()
}

func (g *provingGround) cutFromPostgres(tr *traffic) {
	g.toPostgres.BlackHole()
	g.awaitRing("a", "b")
	tr.whileExiled("c", tr.awaitProgress)
	if g.node("c").ready() {
		g.t.Error("a node with no store says that it is ready")
	}
	g.toPostgres.Restore()
}

func (g *provingGround) restartPostgres(*traffic) {
	node := g.node(g.victim)
	reporter := node.connect(g.strayOf(g.victim), v311)
	g.postgres.Stop()

	must(g.t, reporter.post(reporter.topic("telemetry"), `{"power_kw":1}`))
	_, err := api.Post[api.Command](g.t.Context(), node.api, "/commands", api.CommandRequest{Name: "blink", Target: api.Target{Device: &reporter.id}})
	if problem, _ := errors.AsType[*api.Problem](err); problem == nil || problem.Status != http.StatusServiceUnavailable {
		g.t.Errorf("with no store, a command got %v; want a 503", err)
	}
	reporter.wantClosedWithout(packets.Puback)
	must(g.t, g.postgres.Start())
}

// joinInMidBroadcast moves slots while their devices are carrying out a command, and have yet to reply.
func (g *provingGround) joinInMidBroadcast(tr *traffic) {
	gate := make(chan struct{})
	tr.note(func() { tr.gate = gate })
	id := tr.submit(0, tr.homes...)
	tr.await("the broadcast to leave", func(client *api.Client) (bool, error) {
		cmd, err := api.Get[api.Command](g.t.Context(), client, api.Path("/commands", id))
		return err == nil && cmd.Counts[command.Queued] < cmd.Total, err
	})
	g.start("d")
	g.awaitRing("a", "b", "c", "d")
	close(gate)
	tr.awaitProgress()
	g.node("d").terminate(g.t)
}

func (g *provingGround) restartInTurn(tr *traffic) {
	for _, name := range trio {
		first, visits := g.awaitRing(trio...), tr.visits()
		g.node(name).terminate(g.t)
		g.awaitRing(allBut(name)...)
		g.start(name)
		last := g.awaitRing(trio...)
		tr.awaitCommandsAndJobs()
		tr.wantUndisturbed(visits, func(id string) bool {
			return slices.Contains([]string{visits[id].entry, ownerIn(first, id), ownerIn(last, id)}, name)
		})
	}
}

func (g *provingGround) stopZooKeeper(tr *traffic) {
	visits := tr.visits()
	g.zookeeper.Stop()
	for end := time.Now().Add(g.outage); time.Now().Before(end); {
		tr.awaitProgress()
	}
	must(g.t, g.zookeeper.Start())
	g.awaitLinks(api.LinkConnected, trio...)
	tr.awaitProgress()
	tr.wantUndisturbed(visits, nobody)
}

func (g *provingGround) wipeZooKeeper(tr *traffic) {
	visits := tr.visits()
	must(g.t, g.zookeeper.Wipe())
	g.awaitLinks(api.LinkUnreachable, trio...)
	must(g.t, g.zookeeper.Start())
	g.awaitLinks(api.LinkConnected, trio...)
	tr.awaitCommandsAndJobs()
	tr.wantUndisturbed(visits, nobody)

	// The old claims look like a ring. Only a real one can rebalance.
	status, err := api.Post[api.Cluster](g.t.Context(), g.node(g.victim).api, "/cluster/rebalance", nil)
	if err != nil || len(status.Nodes) != 3 || status.Nodes[1].FirstSlot != fleet.SlotCount/3 {
		g.t.Errorf("a rebalance gave %v, %v; want three even ranges", status.Nodes, err)
	}
}

func nobody(string) bool { return false }

func (g *provingGround) stopUnit(tr *traffic) {
	visits := tr.visits()
	g.unit.Cut()
	if _, err := api.Collect(g.node("a").api.Readings(g.t.Context(), g.devices[unitSize], api.Period{}), 1); !api.Transient(err) {
		g.t.Errorf("the readings of a unit that is down gave %v; want a 503", err)
	}
	tr.awaitReadings(tr.homes[:unitSize])
	tr.awaitCommandsAndJobs()
	g.unit.Restore()
	tr.wantUndisturbed(visits, nobody)
}
