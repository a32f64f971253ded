package scheduler

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/test/testbed"
)

func TestAlertIsSignedRetriedAcrossARestartAndThenGrouped(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	refusing, hook := s.serve(slices.Repeat([]int{http.StatusBadGateway}, 100)...), s.serve()
	s.settings.AlertWebhook, s.settings.AlertWebhookSecret = refusing.URL, "hush"
	a := s.start("a")
	job := s.create(never, `"alert_after":"1h","http":{"url":"nowhere/x"}`)
	run := s.runToEnd(job, "")
	s.awaitPosting(func(p alert.Posting) bool { return p.Failures > 0 })
	a.crash()

	s.settings.AlertWebhook = hook.URL
	b := s.start("b")
	s.awaitPosting(func(p alert.Posting) bool { return p.Count == 1 })
	for range 5 {
		s.runToEnd(job, "")
	}
	lease, _ := b.slots.Lease(fleet.HousekeepingSlot)
	s.ok(b.webhook.postDue(t.Context(), lease))
	s.wantAlerts("failed x6")
	s.equal("posts", len(hook.received()), 1)

	post := hook.received()[0]
	var alert alert.Alert
	s.ok(json.Unmarshal([]byte(post.body), &alert))
	s.equal("alert", []string{alert.Job, alert.RunID, alert.Message}, []string{"job", run.ID, "a run failed: " + run.Error})
	mac := hmac.New(sha256.New, []byte("hush"))
	mac.Write([]byte(post.header.Get("Kingfleet-Timestamp") + "." + post.body))
	s.equal("signature", post.header.Get("Kingfleet-Signature"), "sha256="+hex.EncodeToString(mac.Sum(nil)))
}

func TestWebhookIsNotPostedToADeniedNetwork(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	hook := s.serve()
	s.settings.DenyNetworks = []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")}

	s.settings.AlertWebhook = hook.URL
	_, err := New(Config{Settings: s.settings})
	s.contains(fmt.Sprint(err), "the alert webhook could never be called")

	s.settings.AlertWebhook = strings.Replace(hook.URL, "127.0.0.1", "localhost", 1)
	s.start("a")
	s.runToEnd(s.create(never, `"alert_after":"1h","http":{"url":"nowhere/x"}`), "")
	s.contains(s.awaitPosting(func(p alert.Posting) bool { return p.Failures > 0 }).Error, "denied network")
	s.equal("posts", len(hook.received()), 0)
}

// awaitPosting follows the newest alert.
func (s *site) awaitPosting(done func(alert.Posting) bool) (posting alert.Posting) {
	testbed.Eventually(s, "the post", func() bool {
		posting = must(s.store.ListAlerts(s.Context(), store.AlertQuery{Limit: 1}))[0].Posting
		return done(posting)
	})
	return posting
}
