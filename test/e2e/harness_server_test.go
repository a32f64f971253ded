package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/test/testbed"
)

const adminToken = "token-for-tests"

// A server is one `kingfleet serve`. It keeps its addresses and data across restarts.
type server struct {
	*process
	t       testing.TB
	api     *api.Client
	mqtt    string
	dataDir string
	command []string
}

// startServer starts a server with extra flags, and waits until it is ready.
func startServer(t testing.TB, flags ...string) *server {
	t.Helper()
	s := newServer(t, flags...)
	s.start()
	return s
}

func newServer(t testing.TB, flags ...string) *server {
	httpAddr := testbed.FreeAddr(t)
	s := &server{t: t, api: &api.Client{URL: "http://" + httpAddr, Token: adminToken}, mqtt: testbed.FreeAddr(t), dataDir: t.TempDir()}
	s.command = slices.Concat([]string{program, "serve", "--data-dir", s.dataDir, "--http", httpAddr, "--mqtt", s.mqtt}, flags)
	return s
}

func (s *server) start() {
	s.t.Helper()
	s.launch()
	testbed.Eventually(s.t, "the server to be ready", func() bool { return s.hasExited() || s.ready() })
	if s.hasExited() {
		s.t.Fatal("the server exited as it started")
	}
}

func (s *server) launch() {
	s.t.Helper()
	s.process = launch(s.t, []string{"KINGFLEET_ADMIN_TOKEN=" + adminToken}, s.command[0], s.command[1:]...)
}

func (s *server) ready() bool { return testbed.Ready(s.api.URL) }

// cli runs a client command against the server, requires success, and returns all that it printed.
func (s *server) cli(args ...string) string {
	s.t.Helper()
	p := launch(s.t, []string{"KINGFLEET_URL=" + s.api.URL, "KINGFLEET_TOKEN=" + s.api.Token}, program, args...)
	if status := p.awaitExit(s.t); status != 0 {
		s.t.Fatalf("kingfleet %s: exit status %d", strings.Join(args, " "), status)
	}
	return p.output.String()
}

// keyOf is the key with which enroll enrolls a device.
func keyOf(id string) string { return "key-of-" + id }

// enroll adds the devices ac-0, ac-1 and so on, all in the neighborhood elm.
func (s *server) enroll(count int) (ids []string) {
	s.t.Helper()
	file := []byte("id,key,neighborhood\n")
	for i := range count {
		ids = append(ids, fmt.Sprint("ac-", i))
		file = fmt.Appendf(file, "%s,%s,elm\n", ids[i], keyOf(ids[i]))
	}
	_, err := s.api.Import(s.t.Context(), api.Import{Name: "fleet.csv", Content: file})
	must(s.t, err)
	return ids
}

// send posts a command, written as its JSON body.
func (s *server) send(body string, args ...any) api.Command {
	s.t.Helper()
	command, err := api.Call[api.Command](s.t.Context(), s.api, http.MethodPost, "/commands", json.RawMessage(fmt.Sprintf(body, args...)))
	must(s.t, err)
	return command
}

// counts returns the states of a command in which there is any device.
func (s *server) counts(id string) command.Counts {
	s.t.Helper()
	cmd, err := api.Get[api.Command](s.t.Context(), s.api, api.Path("/commands", id))
	must(s.t, err)
	if cmd.Counts.Total() != cmd.Total {
		s.t.Fatalf("counts %v do not sum to %d", cmd.Counts, cmd.Total)
	}
	maps.DeleteFunc(cmd.Counts, func(_ command.DeliveryState, count int) bool { return count == 0 })
	return cmd.Counts
}

func (s *server) awaitCounts(id string, want command.Counts) {
	s.t.Helper()
	testbed.Eventually(s.t, fmt.Sprint("the counts ", want), func() bool { return maps.Equal(s.counts(id), want) })
}

func (s *server) wantCounts(id string, want command.Counts) {
	s.t.Helper()
	if got := s.counts(id); !maps.Equal(got, want) {
		s.t.Fatalf("counts are %v, want %v", got, want)
	}
}

func (s *server) readings(id string) []api.Reading {
	s.t.Helper()
	readings, err := api.Collect(s.api.Readings(s.t.Context(), id, api.Period{}), 0)
	must(s.t, err)
	return readings
}

// awaitTrace waits for an event whose detail contains text.
func (s *server) awaitTrace(id string, kind device.TraceKind, text string) {
	s.t.Helper()
	testbed.Eventually(s.t, fmt.Sprintf("%s %q in the trace of %s", kind, text, id), func() bool {
		events, err := api.Collect(api.List[api.TraceEvent](s.t.Context(), s.api, api.Path("/devices", id, "trace"), nil), 0)
		must(s.t, err)
		return slices.ContainsFunc(events, func(e api.TraceEvent) bool { return e.Kind == kind && strings.Contains(e.Detail, text) })
	})
}

func (s *server) awaitOnline(id string, want bool) {
	s.t.Helper()
	testbed.Eventually(s.t, fmt.Sprintf("online to be %v for %s", want, id), func() bool {
		device, err := api.Get[api.Device](s.t.Context(), s.api, api.Path("/devices", id))
		must(s.t, err)
		return device.Online == want
	})
}
