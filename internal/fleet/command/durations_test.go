package command_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

func TestDevicesAreSentDurationsThatFirmwareReads(t *testing.T) {
	for given, want := range map[string]string{
		`{"resume_within":"90 min"}`: `{"resume_within":"1h30m0s"}`,
		`{"resume_within":"90m"}`:    `{"resume_within":"90m"}`,
	} {
		request := command.Request{Name: "restore", Params: json.RawMessage(given), Target: fleet.Target{All: true}}
		if c, err := request.Command(access.Actor{}, time.Now()); err != nil || string(c.Params) != want {
			t.Errorf("%s is sent as %s, %v; want %s", given, c.Params, err, want)
		}
	}
}
