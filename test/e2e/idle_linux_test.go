package e2e

import (
	"testing"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/test/testbed"
)

func TestIdleDevicesHoldNoGoroutinesAndAreStillHeard(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	ids := s.enroll(100)
	before := s.metrics()["go_goroutines"]
	if before == 0 {
		t.Fatal("the server counts no goroutines")
	}
	var devices []*mqttDevice
	for _, id := range ids {
		devices = append(devices, s.listen(id, v311))
	}
	testbed.Eventually(t, "the goroutines to end", func() bool { return s.metrics()["go_goroutines"] < before+float64(len(ids)/4) })

	broadcast := s.send(`{"name":"report_state","target":{"all":true}}`)
	for _, d := range devices {
		d.obey()
	}
	s.wantCounts(broadcast.ID, command.Counts{command.Succeeded: len(ids)})
}
