package e2e

import (
	"net"
	"testing"

	"github.com/kingfleet/kingfleet/test/testbed"
)

func TestDeviceThatRestartsOnTheSamePortGetsANewDTLSSession(t *testing.T) {
	t.Parallel()
	g := startCoAPGateway(t)
	_, port, _ := net.SplitHostPort(testbed.FreeAddr(t))
	observe := func() *process {
		device := g.client(securedDevice, securedDevice+"/commands", "-a", "127.0.0.1", "-p", port, "-s", "600", "-w")
		device.awaitOutput(t, "items")
		return device
	}
	observe().kill() // so that it says no goodbye
	device := observe()
	device.awaitOutput(t, g.server.send(shedToAll).ID)
}
