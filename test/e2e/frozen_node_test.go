package e2e

import (
	"syscall"
	"testing"

	"github.com/mochi-mqtt/server/v2/packets"
)

func TestDeviceThatIsRelayedToAFrozenNodeIsLetGo(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.start("a", "b")
	c.awaitRing("a", "b")
	a, id := c.node("a"), c.strayOf("b")
	d := a.listen(id, v311, func(connect *packets.Packet) { connect.Connect.Keepalive = 3600 })
	must(t, c.node("b").Process.Signal(syscall.SIGSTOP))
	defer c.node("b").kill()
	sent := a.send(pingOne, id)
	d.awaitClose()
	if got := a.listen(id, v311).obey(); got.ID != sent.ID {
		t.Errorf("the device got %+v, want %s", got, sent.ID)
	}
}
