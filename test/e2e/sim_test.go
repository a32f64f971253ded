package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/test/testbed"
)

func TestSimulatedFleetShedsDirectlyAndBehindGatewaysAcrossARestart(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	gatewayKeys := scratchFile(t, s.cli("gateways", "add", "gw-1", "gw-2"))
	rows := "id,gateway,r\xe9gion\n" // in Windows-1252
	for i := range 30 {
		rows += fmt.Sprintf("ac-%d,%s,\n", i, []string{"", "gw-1", "gw-2"}[i%3])
	}
	devices, keys := scratchFile(t, rows), filepath.Join(t.TempDir(), "keys.csv")
	s.cli("devices", "import", devices, "--keys-out", keys, "--encoding", "windows-1252")

	sim := launch(t, nil, program, "sim", "--keys", keys, "--mqtt", s.mqtt, "--decline", "0.1",
		"--gateway-keys", gatewayKeys, "--assignments", devices, "--encoding", "windows-1252")
	sim.awaitOutput(t, "Simulating 30 air conditioners")
	bothOnline := regexp.MustCompile(`gw-1 +online +10.*\ngw-2 +online +10`)
	testbed.Eventually(t, "the gateways to be online", func() bool { return bothOnline.MatchString(s.cli("gateways", "list")) })
	for _, id := range []string{"ac-0", "ac-1", "ac-2"} {
		if reading := s.awaitReadings(id, 1)[0]; reading["power_kw"] == nil {
			t.Errorf("the first reading of %s is %s", id, reading)
		}
	}

	s.kill()
	s.start()
	s.awaitCounts(s.send(shedToAll).ID, command.Counts{command.Succeeded: 27, command.Declined: 3})
	sim.terminate(t)
}
