package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// mosquitto starts one of Mosquitto's command-line clients.
func (s *server) mosquitto(client, user, password string, args ...string) *process {
	s.t.Helper()
	host, port, _ := net.SplitHostPort(s.mqtt)
	return launch(s.t, nil, client, slices.Concat([]string{"-h", host, "-p", port, "-u", user, "-P", password}, args)...)
}

func TestMosquittoClientsActAsADevice(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"mqttv311", "mqttv5"} {
		t.Run(version, func(t *testing.T) {
			s := startServer(t)
			s.enroll(1)
			run := func(client string, args ...string) string {
				p := s.mosquitto(client, "ac-0", keyOf("ac-0"), append(args, "-V", version)...)
				if status := p.awaitExit(t); status != 0 {
					t.Fatalf("%s: exit status %d", client, status)
				}
				return p.output.String()
			}
			sent := s.send(shedToAll)

			// -c asks for a persistent session.
			var got received
			must(t, json.Unmarshal([]byte(run("mosquitto_sub", "-q", "1", "-c", "-i", "mine", "-C", "1", "-t", "devices/ac-0/commands")), &got))
			if got.ID != sent.ID || got.Name != "shed" || !got.EndsAt.Equal(*sent.EndsAt) {
				t.Fatalf("got %+v", got)
			}
			run("mosquitto_pub", "-q", "1", "-t", "devices/ac-0/replies", "-m", fmt.Sprintf(`{"id":%q,"status":"succeeded"}`, got.ID))
			s.wantCounts(sent.ID, command.Counts{command.Succeeded: 1})

			for _, qos := range []string{"0", "1", "2"} {
				run("mosquitto_pub", "-q", qos, "--retain", "-t", "devices/ac-0/telemetry", "-m", `{"temperature":24.5}`)
			}
			testbed.Eventually(t, "a reading at each QoS", func() bool { return len(s.readings("ac-0")) == 3 })
		})
	}
}

func TestAPITokenWatchesTheStatistics(t *testing.T) {
	t.Parallel()
	s := startServer(t, "--rollup-window", "1s")
	s.enroll(2)
	_, err := api.Call[api.Device](t.Context(), s.api, http.MethodPatch, "/devices/ac-1", api.ProfileEdit{Neighborhood: new("a/b #1")})
	must(t, err)
	one := s.mosquitto("mosquitto_sub", "anyone", adminToken, "-v", "-t", "statistics/elm")
	all := s.mosquitto("mosquitto_sub", "anyone", adminToken, "-v", "-t", "statistics/#")

	s.connect("ac-0", v311).report(`{"temperature":24.5,"state":"cooling","power_kw":3.6}`)
	s.connect("ac-1", v311).report(`{"temperature":30}`)
	one.awaitOutput(t, "24.5")
	all.awaitOutput(t, "statistics/a%2Fb %231 {")
	if strings.Contains(one.output.String(), "a%2Fb") {
		t.Error("a watcher of one neighborhood heard of another")
	}

	watcher, _, err := dial(t, s.mqtt, "ac-0", adminToken, v311)
	must(t, err)
	if code := watcher.subscribe("devices/ac-0/commands", 1); code != 0x80 {
		t.Errorf("a token subscribed as a device: code %#x", code)
	}
}
