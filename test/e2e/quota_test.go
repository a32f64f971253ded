package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

func TestDeviceOverItsRateIsSlowedAndShownButLosesNothing(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.enroll(2)
	hog, login := s.listen("ac-0", v311), httpLogin{"ac-0", keyOf("ac-0")}

	// Each is two seconds' worth, and cheap to store.
	padded := `{"temperature":24}` + strings.Repeat("\x00", 255<<10)
	const credit, more = 50, 55
	for range credit {
		hog.report(padded)
	}
	s.awaitMetrics(map[string]float64{"kingfleet_messages_slowed_total": 0})

	// It runs up a debt, and still answers an emergency.
	for range more {
		must(t, hog.post(hog.topic("telemetry"), padded))
	}
	s.awaitReadings("ac-0", credit+more)
	s.ask(login, "POST telemetry", `{}`, http.StatusTooManyRequests)
	s.ask(httpLogin{"ac-1", keyOf("ac-1")}, "POST telemetry", padded, http.StatusNoContent)
	s.awaitTrace("ac-0", "slowed", "nothing is dropped")
	s.awaitAlertOf("slowed", "ac-0")
	shed := s.send(shedToAll)
	must(t, hog.post(hog.topic("replies"), fmt.Sprintf(`{"id":%q,"status":"succeeded"}`, shed.ID)))
	s.awaitCounts(shed.ID, command.Counts{command.Succeeded: 1, command.Queued: 1})
	_, err := hog.await(packets.Puback)
	must(t, err)
}
