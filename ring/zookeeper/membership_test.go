package zookeeper_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/kingfleet/kingfleet/ring/zookeeper"
	"github.com/kingfleet/kingfleet/test/testbed"
)

func TestMembersFollowKingsWorkedExample(t *testing.T) {
	t.Parallel()
	server := testbed.ZooKeeper(t)
	nodes := map[string]*node{}
	for _, name := range strings.Fields("1 2 3 4 5") {
		nodes[name] = join(t, name, server.Addr+"/plant/east", longSession)
	}
	view := nodes["2"].sees("1: 0-127, 5: 128-255, 3: 256-511, 2: 512-767, 4: 768-1023")
	if got, want := view.Members["4"], (zookeeper.Member{Name: "4", PeerAddr: "4:7000", MQTTAddr: "4:1883"}); got != want {
		t.Errorf("member 4 is %v, want %v", got, want)
	}
	conn := inspect(t, server.Addr)
	testbed.Eventually(t, "the third znode to show its range and neighbors", func() bool {
		data, _, _ := conn.Get("/plant/east/king/server/s_0000000002")
		return strings.Contains(string(data), `"slots":[256,511],"left":"5","right":"2"`)
	})

	nodes["3"].stop()
	must(t, nodes["3"].result())
	if exists, _, err := conn.Exists("/plant/east/king/server/s_0000000002"); exists || err != nil {
		t.Fatalf("the znode outlived Run: %t, %v", exists, err)
	}
	nodes["4"].sees("1: 0-127, 5: 128-511, 2: 512-767, 4: 768-1023")
	join(t, "3", server.Addr+"/plant/east", longSession).sees("1: 0-127, 5: 128-319, 3: 320-511, 2: 512-767, 4: 768-1023")

	table, err := nodes["5"].Rebalance(t.Context())
	if want := "1: 0-203, 5: 204-408, 3: 409-613, 2: 614-818, 4: 819-1023"; err != nil || table.String() != want {
		t.Errorf("Rebalance gave %v, %v; want %s", table, err, want)
	}
}

func TestLeaveReturnsOnceTheSlotsAreHandedOver(t *testing.T) {
	t.Parallel()
	server := testbed.ZooKeeper(t)
	oldest, other := join(t, "a", server.Addr, longSession), join(t, "b", server.Addr, longSession)

	must(t, oldest.Leave(t.Context()))
	if table, err := other.Confirm(t.Context()); err != nil || table.String() != "b: 0-1023" {
		t.Fatalf("after Leave the table is %v, %v", table, err)
	}
	if _, err := oldest.Confirm(t.Context()); !errors.Is(err, zookeeper.ErrNotMember) {
		t.Errorf("a node that left confirmed with %v", err)
	}

	oldest.Rejoin()
	oldest.sees("b: 0-511, a: 512-1023")
	must(t, other.Leave(t.Context()))
	must(t, oldest.Leave(t.Context()))
	other.sees("")
}

func TestOldestMemberThatIsCutOffLosesItsSlotsAndRejoinsUnaided(t *testing.T) {
	t.Parallel()
	server := testbed.ZooKeeper(t)
	link := testbed.Proxy(t, server.Addr)
	oldest, other := join(t, "a", link.Addr, shortSession), join(t, "b", server.Addr, longSession)

	link.BlackHole()
	brief, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := oldest.Confirm(brief); !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, zookeeper.ErrUnreachable) {
		t.Errorf("a cut-off node confirmed with %v", err)
	}
	other.sees("b: 0-1023")
	if _, err := oldest.Confirm(t.Context()); !errors.Is(err, zookeeper.ErrUnreachable) {
		t.Errorf("an expired node confirmed with %v", err)
	}

	link.Restore()
	oldest.sees("b: 0-511, a: 512-1023")
}

func TestNeitherARestartNorAWipeOfZooKeeperMovesASlot(t *testing.T) {
	t.Parallel()
	server := testbed.ZooKeeper(t)
	nodes := []*node{join(t, "a", server.Addr, longSession), join(t, "b", server.Addr, longSession), join(t, "c", server.Addr, longSession)}
	const table = "a: 0-255, c: 256-511, b: 512-1023"
	nodes[0].sees(table)
	_, changed := nodes[0].View()
	restart := func() {
		for _, n := range nodes {
			testbed.Eventually(t, n.name+" to notice the outage", func() bool {
				_, err := n.Confirm(t.Context())
				return errors.Is(err, zookeeper.ErrUnreachable)
			})
		}
		must(t, server.Start())
		for _, n := range nodes {
			n.awaitSlots()
		}
	}

	server.Stop()
	restart()
	select {
	case <-changed:
		t.Error("the restart changed the view")
	default:
	}
	if seats, _, err := inspect(t, server.Addr).Children("/king/server"); len(seats) != len(nodes) {
		t.Errorf("the members' znodes are %v, %v", seats, err)
	}

	must(t, server.Wipe())
	restart()
	formed, err := nodes[0].Confirm(t.Context())
	if err != nil || formed.String() != table {
		t.Fatalf("after the wipe the table is %v, %v", formed, err)
	}
	nodes[2].sees(table)
}

func TestMemberThatIsNotBackAfterAnOutageLosesItsSlotsInTheEnd(t *testing.T) {
	t.Parallel()
	server := testbed.ZooKeeper(t)
	survivor, other := join(t, "a", server.Addr, shortSession), join(t, "b", server.Addr, shortSession)
	survivor.sees("a: 0-511, b: 512-1023")
	must(t, server.Wipe())
	other.stop()
	must(t, server.Start())
	survivor.sees("a: 0-1023")
}

func TestMembersThatReconnectTogetherAreNeverTakenForDead(t *testing.T) {
	t.Parallel()
	server := testbed.ZooKeeper(t)
	link := testbed.Proxy(t, server.Addr)
	steady := join(t, "steady", server.Addr, longSession)
	for _, name := range strings.Fields("a b c d e f g h i j k l") {
		join(t, name, link.Addr, longSession)
	}
	conn := inspect(t, server.Addr)
	version := func(path string) int32 {
		_, stat, err := conn.Get(path)
		must(t, err)
		return stat.Version
	}
	tableWrites := version("/king/ring")

	for range 6 {
		joins := version("/king/server")
		link.Restore() // closes every connection
		testbed.Eventually(t, "all to reconnect", func() bool { return version("/king/server") >= joins+12 })
	}
	steady.awaitSlots()
	if extra := version("/king/ring") - tableWrites; extra != 0 {
		t.Errorf("the table was rewritten %d times", extra)
	}
}

func TestOfNamesakesThatStartTogetherOnlyOneGetsIn(t *testing.T) {
	t.Parallel()
	// The session outlasts the test's patience, so the refusal cannot have waited for an expiry.
	config := zookeeper.Config{Servers: testbed.ZooKeeper(t).Addr, SessionTimeout: time.Hour}
	twins := []*node{start(t, "a", config), start(t, "a", config)}
	select {
	case <-twins[0].ended:
	case <-twins[1].ended:
		slices.Reverse(twins)
	case <-time.After(90 * time.Second):
	}
	refused, admitted := twins[0], twins[1]
	if err := refused.result(); !errors.Is(err, zookeeper.ErrNameTaken) {
		t.Fatalf("the namesake ended with %v", err)
	}
	admitted.sees("a: 0-1023")
}

func TestNodeThatCrashedGetsInOnceItsOldSessionExpires(t *testing.T) {
	t.Parallel()
	server := testbed.ZooKeeper(t)
	link := testbed.Proxy(t, server.Addr)
	crashed := join(t, "a", link.Addr, shortSession)
	link.Cut()
	crashed.stop()
	join(t, "a", server.Addr, longSession).sees("a: 0-1023")
}

func TestRingMadeWithCredentialsIsClosedToOthers(t *testing.T) {
	t.Parallel()
	addr := testbed.ZooKeeper(t).Addr
	start(t, "a", zookeeper.Config{Servers: addr, Auth: "king:secret", SessionTimeout: longSession}).awaitSlots()
	for _, auth := range []string{"", "king:wrong"} {
		if err := start(t, "stranger", zookeeper.Config{Servers: addr, Auth: auth}).result(); !errors.Is(err, zk.ErrNoAuth) {
			t.Errorf("joining with %q gave %v", auth, err)
		}
	}
	start(t, "b", zookeeper.Config{Servers: addr, Auth: "king:secret"}).sees("a: 0-511, b: 512-1023")
}

func TestDamagedZnodesAreMended(t *testing.T) {
	t.Parallel()
	addr := testbed.ZooKeeper(t).Addr
	member, conn := join(t, "a", addr, longSession), inspect(t, addr)

	_, err := conn.Create("/king/server/s_", []byte(`{"name":"stray"}`), zk.FlagSequence, zk.WorldACL(zk.PermAll))
	must(t, err)
	must(t, conn.Delete("/king/server/s_0000000000", -1))
	_, err = conn.Set("/king/ring", []byte("oops"), -1)
	must(t, err)

	member.awaitSlots()
	member.sees("a: 0-1023")
}
