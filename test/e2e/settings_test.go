package e2e

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	sim "github.com/kingfleet/kingfleet/firmware-sim"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// runUnits runs simulated air conditioners until the test ends, and waits for their first readings.
func (s *server) runUnits(ids ...string) {
	config := sim.Config{Broker: s.mqtt, Speed: 600, ReportInterval: time.Second, Log: slog.New(slog.DiscardHandler)}
	for _, id := range ids {
		config.Devices = append(config.Devices, sim.Credential{ID: id, Key: keyOf(id)})
	}
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- sim.Run(ctx, config) }()
	s.t.Cleanup(func() {
		stop()
		must(s.t, <-ended)
	})
	for _, id := range ids {
		s.awaitReadings(id, 1)
	}
}

func (s *server) unitSays(id, field string) string {
	readings := s.readings(id)
	return strings.Trim(string(readings[len(readings)-1][field]), `"`)
}

func (s *server) awaitUnits(field, want string, ids ...string) {
	s.t.Helper()
	for _, id := range ids {
		testbed.Eventually(s.t, fmt.Sprintf("%s to report %s %s", id, field, want), func() bool { return s.unitSays(id, field) == want })
	}
}

func TestSimulatedUnitsGetTheirOwnSettingsBack(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	ids := s.enroll(3)
	s.runUnits(ids...)
	const toAll = `{"name":%q,"params":%s,"target":{"neighborhood":"elm"}}`
	s.send(`{"name":"set_target","params":{"target_c":21},"target":{"device":"ac-0"}}`)
	s.awaitUnits("target_c", "21", "ac-0")
	own := s.unitSays("ac-1", "target_c")

	hot := s.send(toAll, "set_target", `{"target_c":32}`)
	s.awaitUnits("target_c", "32", ids...)
	s.send(`{"name":"set_target","params":{"target_c":19},"target":{"device":"ac-2"}}`)
	s.awaitUnits("target_c", "19", "ac-2")
	if said := s.cli("commands", "cancel", hot.ID); !strings.Contains(said, "undoes nothing") {
		t.Errorf("the cancel said %s", said)
	}
	if said := s.cli("commands", "undo", hot.ID); !strings.Contains(said, "1 changed since") {
		t.Errorf("the undo said %s", said)
	}
	s.awaitUnits("target_c", "21", "ac-0")
	s.awaitUnits("target_c", own, "ac-1")

	// The medical home is passed over by the command that ends the slip, and cools all the same.
	s.send(toAll, "set_mode", `{"mode":"off"}`)
	s.awaitUnits("mode", "off", ids...)
	_, err := api.Call[api.Device](t.Context(), s.api, http.MethodPatch, "/devices/ac-0", map[string]bool{"exempt": true})
	must(t, err)
	s.awaitCounts(s.send(toAll, "set_mode", `{"mode":"cool"}`).ID, command.Counts{command.Succeeded: 2, command.Exempt: 1})
	s.awaitUnits("mode", "cool", ids...)
	s.awaitUnits("state", "cooling", "ac-0")
	s.awaitUnits("target_c", "21", "ac-0")
	s.awaitUnits("target_c", "19", "ac-2")

	entries, err := api.Collect(api.List[api.AuditEntry](t.Context(), s.api, "/audit", nil), 0)
	must(t, err)
	if !slices.ContainsFunc(entries, func(e api.AuditEntry) bool {
		return e.Action == "undo-a-command" && strings.Contains(string(e.Details["undoes"]), hot.ID)
	}) {
		t.Errorf("the undo is not in the audit log: %v", entries)
	}
}
