package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// unitSize is the number of devices in each of a cluster's scale units.
const unitSize = 9

// trio names the nodes of a cluster at full strength.
var trio = []string{"a", "b", "c"}

// A cluster is nodes, each a real process, with their own ZooKeeper and PostgreSQL.
type cluster struct {
	t         testing.TB
	postgres  *testbed.PostgresServer
	zookeeper *testbed.ZooKeeperServer
	database  string
	flags     []string

	mu    sync.Mutex
	nodes map[string]*server // those that were started last under each name

	strays int // devices enrolled by strayOf
}

// newCluster starts the servers, but no node. Every node will have the flags.
func newCluster(t testing.TB, flags ...string) *cluster {
	c := &cluster{t: t, postgres: testbed.Postgres(t), zookeeper: testbed.ZooKeeper(t), nodes: make(map[string]*server)}
	c.database = c.postgres.NewDatabase(t)
	c.flags = slices.Concat([]string{"--postgres", c.database, "--zookeeper", c.zookeeper.Addr}, flags)
	return c
}

// newNode prepares a node, whose flags win over the cluster's.
func (c *cluster) newNode(name string, flags ...string) *server {
	return newServer(c.t, slices.Concat(c.flags, []string{"--node-name", name, "--peer", testbed.FreeAddr(c.t)}, flags)...)
}

func (c *cluster) put(name string, node *server) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nodes[name] = node
}

// start runs nodes one after another, each as it last ran if it has.
func (c *cluster) start(names ...string) {
	c.t.Helper()
	for _, name := range names {
		node := c.node(name)
		if node == nil {
			node = c.newNode(name)
		}
		fresh := *node // others may be reading the old one
		fresh.start()
		c.put(name, &fresh)
	}
}

func (c *cluster) node(name string) *server {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.nodes[name]
}

// ready acts as a load balancer. It returns a node that passes its health check, if any
// does, and the same one for the same turn while that lasts.
func (c *cluster) ready(turn int) (string, *server) {
	c.mu.Lock()
	names := slices.Sorted(maps.Keys(c.nodes))
	c.mu.Unlock()
	for i := range names {
		name := names[(turn+i)%len(names)]
		if node := c.node(name); node.ready() {
			return name, node
		}
	}
	return "", nil
}

func (c *cluster) anyNode() (node *server) {
	c.t.Helper()
	testbed.Eventually(c.t, "any node to be ready", func() bool {
		_, node = c.ready(0)
		return node != nil
	})
	return node
}

// awaitRing waits until exactly these nodes are ready and share all the slots, in one range each.
func (c *cluster) awaitRing(names ...string) (ring []api.Node) {
	c.t.Helper()
	testbed.Eventually(c.t, fmt.Sprint("a ring of ", names), func() bool {
		if slices.ContainsFunc(names, func(name string) bool { return !c.node(name).ready() }) {
			return false
		}
		status, err := api.Get[api.Cluster](c.t.Context(), c.node(names[0]).api, "/cluster")
		ring = status.Nodes
		slots := 0
		for _, node := range ring {
			if slices.Contains(names, node.Name) {
				slots += node.LastSlot - node.FirstSlot + 1
			}
		}
		return err == nil && len(ring) == len(names) && slots == fleet.SlotCount
	})
	return ring
}

func (c *cluster) awaitLinks(want api.Link, names ...string) {
	c.t.Helper()
	for _, name := range names {
		testbed.Eventually(c.t, fmt.Sprintf("ZooKeeper to be %s for %s", want, name), func() bool {
			status, err := api.Get[api.Cluster](c.t.Context(), c.node(name).api, "/cluster")
			return err == nil && status.ZooKeeper == want
		})
	}
}

// sql runs statements in the cluster's database, behind the nodes' backs.
func (c *cluster) sql(statements string, args ...any) {
	c.t.Helper()
	conn, err := pgx.Connect(c.t.Context(), c.database)
	must(c.t, err)
	defer conn.Close(c.t.Context())
	_, err = conn.Exec(c.t.Context(), statements, args...)
	must(c.t, err)
}

func ownerIn(ring []api.Node, id string) string {
	slot := int(fleet.SlotOf(id))
	return ring[slices.IndexFunc(ring, func(node api.Node) bool { return slot <= node.LastSlot })].Name
}

// strayOf enrolls one more device, in a slot that a node owns now.
func (c *cluster) strayOf(name string) string {
	c.t.Helper()
	node := c.node(name)
	status, err := api.Get[api.Cluster](c.t.Context(), node.api, "/cluster")
	must(c.t, err)
	for {
		c.strays++
		if id := fmt.Sprint("stray-", c.strays); ownerIn(status.Nodes, id) == name {
			_, err := node.api.Import(c.t.Context(), api.Import{Content: fmt.Appendf(nil, "id,key\n%s,%s\n", id, keyOf(id))})
			must(c.t, err)
			return id
		}
	}
}

// oldest asks ZooKeeper for the member that writes the table.
func (c *cluster) oldest() string {
	c.t.Helper()
	conn, _, err := zk.Connect([]string{c.zookeeper.Addr}, 10*time.Second, zk.WithLogInfo(false))
	must(c.t, err)
	defer conn.Close()
	seats, _, err := conn.Children("/king/server")
	must(c.t, err)
	data, _, err := conn.Get("/king/server/" + slices.Min(seats))
	must(c.t, err)
	var member struct{ Name string }
	must(c.t, json.Unmarshal(data, &member))
	return member.Name
}

// through returns the URL of a database as reached over a link.
func (c *cluster) through(link *testbed.Link, url string) string {
	return strings.Replace(url, c.postgres.Addr, link.Addr, 1)
}

func allBut(names ...string) []string {
	return slices.DeleteFunc(slices.Clone(trio), func(name string) bool { return slices.Contains(names, name) })
}
