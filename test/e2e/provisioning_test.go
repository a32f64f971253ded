package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	agent "github.com/kingfleet/kingfleet/device-agent"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// allow puts the devices new-0, new-1 and so on on the allow list, each with its keyOf as the secret.
func (s *server) allow(count int) (ids []string) {
	s.t.Helper()
	file := []byte("id,secret,housing_unit\n")
	for i := range count {
		ids = append(ids, fmt.Sprint("new-", i))
		file = fmt.Appendf(file, "%s,%s,home-%d\n", ids[i], keyOf(ids[i]), i)
	}
	_, err := api.Upload[api.AllowResult](s.t.Context(), s.api, "/allow-list/import", api.Import{Content: file})
	must(s.t, err)
	return ids
}

func claimOf(id string) string { return fmt.Sprintf(`{"id":%q,"secret":%q}`, id, keyOf(id)) }

func TestAgentClaimsItsEntryOnceAndASecondClaimRaisesAnAlert(t *testing.T) {
	s := startServer(t, "--report-interval", "7m")
	id := s.allow(1)[0]
	s.ask(httpLogin{}, "POST provision", `{"id":"new-0","secret":"wrong"}`, http.StatusUnauthorized)
	lost := s.ask(httpLogin{}, "POST provision", claimOf(id), http.StatusOK)

	config := agent.Config{ID: id, API: s.api.URL, Document: filepath.Join(t.TempDir(), "device.json")}
	document, err := agent.Claim(t.Context(), config, keyOf(id))
	if err != nil || document.ReportInterval.Minutes() != 7 {
		t.Fatalf("got %+v, error %v", document, err)
	}
	device := runAgent(t, config)
	s.converse(id, device)
	s.ask(httpLogin{id, lost.Key}, "GET commands", "", http.StatusUnauthorized)

	s.ask(httpLogin{}, "POST provision", claimOf(id), http.StatusConflict)
	if alerts := s.cli("alerts"); !strings.Contains(alerts, "claimed device new-0") {
		t.Errorf("the alerts are %s", alerts)
	}
	must(t, device.RotateKey(t.Context()))
	s.converse(id, device)

	s.cli("allow-list", "reopen", id)
	if list := s.cli("allow-list", "list"); !strings.Contains(list, "reopened") {
		t.Errorf("the allow list is %s", list)
	}
	s.ask(httpLogin{}, "POST provision", claimOf(id), http.StatusOK)
	if list := s.cli("allow-list", "list"); strings.Contains(list, "reopened") {
		t.Errorf("after the claim, the allow list is %s", list)
	}
}

func TestDeviceIsActivatedByItsCode(t *testing.T) {
	s := startServer(t)
	config := agent.Config{ID: "shown", API: s.api.URL, Document: filepath.Join(t.TempDir(), "device.json")}
	shown := make(chan agent.Activation, 1)
	var activating errgroup.Group
	activating.Go(func() error {
		defer close(shown)
		_, err := agent.Activate(t.Context(), config, func(a agent.Activation) { shown <- a })
		return err
	})
	s.cli("devices", "activate", strings.ToLower((<-shown).Code), "--housing-unit", "elm-1")

	// Meanwhile, firmware that is not ours speaks RFC 8628 in forms.
	grant := s.ask(httpLogin{}, "POST activation", "client_id=other", http.StatusOK)
	poll := url.Values{"grant_type": {"urn:ietf:params:oauth:grant-type:device_code"}, "client_id": {"other"}, "device_code": {grant.DeviceCode}}
	answer := func() string {
		return s.ask(httpLogin{}, "POST activation/token", poll.Encode(), http.StatusBadRequest).Error
	}
	want := func(code string) {
		t.Helper()
		if got := answer(); got != code {
			t.Errorf("the poll's error is %q, want %q", got, code)
		}
	}
	want("authorization_pending")
	testbed.Eventually(t, "slow_down", func() bool { return answer() == "slow_down" })
	_, err := api.Call[struct{}](t.Context(), s.api, http.MethodPost, "/activations/deny", api.ActivationCode{Code: grant.UserCode})
	must(t, err)
	want("access_denied")
	poll.Set("device_code", grant.UserCode)
	want("expired_token")
	poll.Set("grant_type", "password")
	want("unsupported_grant_type")

	must(t, activating.Wait())
	s.converse("shown", runAgent(t, config))
	if device, err := api.Get[api.Device](t.Context(), s.api, "/devices/shown"); err != nil || device.HousingUnit != "elm-1" {
		t.Errorf("got %+v, error %v", device, err)
	}
}

// BenchmarkProvisioning has devices claim their entries, 64 at a time, and then use their keys once.
func BenchmarkProvisioning(b *testing.B) {
	for _, store := range []string{"bolt", "postgres"} {
		b.Run(store, func(b *testing.B) {
			var flags []string
			if store == "postgres" {
				flags = []string{"--postgres", testbed.Postgres(b).NewDatabase(b)}
			}
			s := startServer(b, flags...)
			ids := s.allow(b.N)
			var next atomic.Int64
			var devices errgroup.Group
			b.ResetTimer()
			for range 64 {
				devices.Go(func() (err error) {
					for i := next.Add(1); err == nil && i <= int64(len(ids)); i = next.Add(1) {
						err = s.provision(ids[i-1])
					}
					return err
				})
			}
			must(b, devices.Wait())
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "devices/s")
		})
	}
}

func (s *server) provision(id string) error {
	answer, err := s.tryAsk(httpLogin{}, "POST provision", claimOf(id))
	if err == nil && answer.status == http.StatusOK {
		answer, err = s.tryAsk(httpLogin{id, answer.Key}, "POST token", "")
	}
	if err == nil && answer.status != http.StatusOK {
		return fmt.Errorf("%s: status %d: %s", id, answer.status, answer.Detail)
	}
	return err
}
