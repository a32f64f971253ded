package e2e

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/test/testbed"
)

func TestRolloutStopsAtAFailedWaveAndGoesOnWhenResumed(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	ids := s.enroll(4)
	var sent api.Command
	output := s.cli("send", "update", "--all", "--yes", "--waves", "25,50", "--max-failed", "0", "--output", "json")
	must(t, json.Unmarshal([]byte(output[strings.Index(output, "\n{"):]), &sent))

	released, err := api.Collect(api.List[api.Delivery](t.Context(), s.api, api.Path("/commands", sent.ID, "deliveries"), url.Values{"state": {string(command.Queued)}}), 0)
	must(t, err)
	canary := s.listen(released[0].Device, v311)
	canary.reply(canary.next(), "failed")
	testbed.Eventually(t, "the rollout to stop", func() bool {
		return strings.Contains(s.cli("commands", "show", sent.ID), "1 of 1 devices failed")
	})
	s.kill()
	s.start()

	var others []*mqttDevice
	for _, id := range slices.DeleteFunc(ids, func(id string) bool { return id == canary.id }) {
		others = append(others, s.listen(id, v311))
		s.wantNothingMore(others[len(others)-1])
	}
	s.wantCounts(sent.ID, command.Counts{command.Failed: 1, command.Held: 3})

	s.cli("commands", "resume", sent.ID)
	s.awaitCounts(sent.ID, command.Counts{command.Failed: 1, command.Queued: 1, command.Held: 2})
	released, err = api.Collect(api.List[api.Delivery](t.Context(), s.api, api.Path("/commands", sent.ID, "deliveries"), url.Values{"state": {string(command.Queued)}}), 0)
	must(t, err)
	second := slices.IndexFunc(others, func(d *mqttDevice) bool { return d.id == released[0].Device })
	others[second].obey()
	for _, d := range slices.Delete(others, second, second+1) {
		d.obey()
	}
	s.wantCounts(sent.ID, command.Counts{command.Failed: 1, command.Succeeded: 3})
}

func TestUpdateThatKillsItsDeviceStopsTheRolloutAcrossARestartAndEndsTheWait(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	for _, id := range s.enroll(4) {
		s.listen(id, v311)
		s.awaitOnline(id, true)
	}
	sender := launch(t, []string{"KINGFLEET_URL=" + s.api.URL, "KINGFLEET_TOKEN=" + s.api.Token}, program,
		"send", "update", "--all", "--yes", "--wait", "--waves", "25", "--max-failed", "0", "--wave-deadline", "3s")
	sender.awaitOutput(t, "Accepted as")
	s.kill() // and no device comes back
	s.start()

	if status := sender.awaitExit(t); status == 0 || !strings.Contains(sender.output.String(), "1 of them did not finish by the deadline") {
		t.Fatalf("the wait ended with status %d", status)
	}
	alerts, err := api.Collect(api.List[api.Alert](t.Context(), s.api, "/alerts", url.Values{}), 0)
	must(t, err)
	if len(alerts) != 1 || alerts[0].Kind != command.AlertRolloutStopped {
		t.Fatalf("alerts: %+v", alerts)
	}
	s.wantCounts(alerts[0].Command, command.Counts{command.Queued: 1, command.Held: 3})
}
