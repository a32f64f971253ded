package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// stockClients starts MQTT.js as ac-2 and Python's paho as ac-3, and waits until each has sent a reading.
func (s *server) stockClients(version byte) []*process {
	s.t.Helper()
	level := fmt.Sprint(version)
	clients := []*process{
		launch(s.t, []string{"NODE_PATH=/usr/share/nodejs"}, "node", "testdata/clients/device.js", s.mqtt, "ac-2", keyOf("ac-2"), level),
		launch(s.t, nil, "/usr/bin/python3", "-u", "testdata/clients/device.py", s.mqtt, "ac-3", keyOf("ac-3"), level),
	}
	for _, client := range clients {
		client.awaitOutput(s.t, "published")
	}
	return clients
}

func TestStockClientsThatAwaitAPubackGetAnEmergencyOnTheirNextConnection(t *testing.T) {
	t.Parallel()
	eachVersion(t, func(t *testing.T, version byte) {
		t.Parallel()
		s, mend := startWithFailedUnit(t, true)
		clients := s.stockClients(version)
		s.terminate(t)
		s.start()

		sent := s.send(shedToAll)
		for _, client := range clients {
			if client.awaitOutput(t, sent.ID); strings.Contains(client.output.String(), "acknowledged") {
				t.Error("a reading that is stored nowhere was acknowledged")
			}
		}
		s.awaitCounts(sent.ID, command.Counts{command.Delivered: 2, command.Queued: 2})
		mend()
		for _, client := range clients {
			client.awaitOutput(t, "acknowledged")
		}
	})
}

func TestStockClientsAreServedWhileTheirUnitsDatabaseIsDown(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "--scale-unit-size", "2")
	link := testbed.Proxy(t, c.postgres.Addr)
	s := c.newNode("a", "--unit-database", "1="+c.through(link, c.postgres.NewDatabase(t)))
	s.start()
	s.enroll(4)
	link.Cut()

	clients := s.stockClients(v311)
	sent := s.send(shedToAll)
	for _, client := range clients {
		client.awaitOutput(t, "acknowledged")
		client.awaitOutput(t, sent.ID)
	}
	s.awaitAlertOf("spooling", "scale unit 1")

	link.Restore()
	for _, id := range []string{"ac-2", "ac-3"} {
		testbed.Eventually(t, "the reading of "+id, func() bool {
			readings, _ := api.Collect(s.api.Readings(t.Context(), id, api.Period{}), 0) // fails until the unit is back
			return len(readings) == 1
		})
	}
	s.awaitMetrics(map[string]float64{"kingfleet_spool_bytes": 0})
}
