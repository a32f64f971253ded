package e2e

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"

	agent "github.com/kingfleet/kingfleet/device-agent"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// An httpLogin is a device's id and key, or a token alone. The zero value is a stranger.
type httpLogin struct{ id, secret string }

// A deviceAnswer has the fields of every answer to a device.
type deviceAnswer struct {
	status int

	Items                     []received
	Key, Token, Error, Detail string
	DeviceCode                string `json:"device_code"`
	UserCode                  string `json:"user_code"`
}

// ask makes a request, such as "POST token", as firmware that is not ours, and requires a status.
func (s *server) ask(as httpLogin, request, body string, want int) deviceAnswer {
	s.t.Helper()
	answer, err := s.tryAsk(as, request, body)
	if err != nil || answer.status != want {
		s.t.Fatalf("%s %.80s: got %+v and error %v, want status %d", request, body, answer, err, want)
	}
	return answer
}

func (s *server) tryAsk(as httpLogin, request, body string) (answer deviceAnswer, err error) {
	method, route, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(s.t.Context(), method, s.api.URL+"/device/v1/"+route, strings.NewReader(body))
	if err != nil {
		return answer, err
	}
	if as.id != "" {
		r.SetBasicAuth(as.id, as.secret)
	} else if as.secret != "" {
		r.Header.Set("Authorization", "Bearer "+as.secret)
	}
	response, err := deviceClient.Do(r)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if answer.status = response.StatusCode; err != nil || len(content) == 0 {
		return answer, err
	}
	return answer, json.Unmarshal(content, &answer)
}

var deviceClient = &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 256}}

// runAgent runs the real agent until the test ends. It takes the command ping.
func runAgent(t testing.TB, config agent.Config) *agent.Agent {
	config.Log = slog.New(slog.NewTextHandler(t.Output(), nil))
	device := agent.New(config)
	device.Handle("ping", func(context.Context, agent.Command) (any, error) { return nil, nil })
	var running sync.WaitGroup
	running.Go(func() {
		if err := device.Run(t.Context()); err != nil && t.Context().Err() == nil {
			t.Errorf("the agent of %s stopped: %v", config.ID, err)
		}
	})
	t.Cleanup(running.Wait)
	return device
}

// converse requires that a reading of an agent is stored, and that the agent obeys a command.
func (s *server) converse(id string, device *agent.Agent) {
	s.t.Helper()
	before := len(s.readings(id))
	must(s.t, device.Report(map[string]any{"power_kw": 3.6}))
	s.awaitCounts(s.send(`{"name":"ping","target":{"device":%q}}`, id).ID, command.Counts{command.Succeeded: 1})
	testbed.Eventually(s.t, "a reading of "+id, func() bool { return len(s.readings(id)) == before+1 })
}

func (s *server) changeDevice(id, action string) api.KeyedDevice {
	s.t.Helper()
	device, err := api.Post[api.KeyedDevice](s.t.Context(), s.api, api.Path("/devices", id, action), nil)
	must(s.t, err)
	return device
}
