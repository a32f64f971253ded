package scheduler

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"slices"
	"testing"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/testbed"
)

func TestAlertIsSignedRetriedAcrossARestartAndThenGrouped(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	refusing, hook := s.serve(slices.Repeat([]int{http.StatusBadGateway}, 100)...), s.serve()
	awaitPosting := func(done func(fleet.Posting) bool) {
		testbed.Eventually(t, "the post", func() bool {
			return done(must(s.store.ListAlerts(t.Context(), store.AlertQuery{Limit: 1}))[0].Posting)
		})
	}
	s.settings.AlertWebhook, s.settings.AlertWebhookSecret = refusing.URL, "hush"
	a := s.start("a")
	job := s.create(never, `"alert_after":"1h","http":{"url":"nowhere/x"}`)
	run := s.runToEnd(job, "")
	awaitPosting(func(p fleet.Posting) bool { return p.Failures > 0 })
	a.crash()

	s.settings.AlertWebhook = hook.URL
	b := s.start("b")
	awaitPosting(func(p fleet.Posting) bool { return p.Count == 1 })
	for range 5 {
		s.runToEnd(job, "")
	}
	lease, _ := b.slots.Lease(fleet.HousekeepingSlot)
	s.ok(b.webhook.postDue(t.Context(), lease))
	s.wantAlerts("failed x6")
	s.equal("posts", len(hook.received()), 1)

	post := hook.received()[0]
	var alert fleet.Alert
	s.ok(json.Unmarshal([]byte(post.body), &alert))
	s.equal("alert", []string{alert.Job, alert.RunID, alert.Message}, []string{"job", run.ID, "a run failed: " + run.Error})
	mac := hmac.New(sha256.New, []byte("hush"))
	mac.Write([]byte(post.header.Get("Kingfleet-Timestamp") + "." + post.body))
	s.equal("signature", post.header.Get("Kingfleet-Signature"), "sha256="+hex.EncodeToString(mac.Sum(nil)))
}
