package e2e

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// To the server, data whose last use was 100 days ago is the same as a clock that is 100 days ahead.
func TestRetentionSurvivesAStartWithTheClock100DaysAhead(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	ctx, lastUse := t.Context(), time.Now().UTC().Add(-100*day)
	s := newServer(t, "--audit-retention=2160h", "--command-retention=100ms")
	times := []time.Time{lastUse.Add(-100 * day), lastUse} // the first is past retention by any clock
	synctest.Test(t, func(t *testing.T) {                  // as the store dates an audit entry itself
		core, err := bolt.Open(s.dataDir)
		must(t, err)
		defer core.Close()
		for _, at := range times {
			time.Sleep(time.Until(at))
			must(t, store.New(core).WriteAudit(store.WithAudit(t.Context(), access.AuditEntry{User: "earlier"})))
		}
	})
	s.withStores("", func(core *store.Store, telemetry store.Telemetry) {
		for _, at := range times {
			must(t, telemetry.AppendReadings(ctx, 0, []reading.Reading{{Time: at, ReceivedAt: at}}))
			must(t, core.RaiseAlert(ctx, alert.Alert{Kind: job.AlertFailed, About: "earlier"}.Incident(at, "it failed")))
		}
		must(t, telemetry.SealReadings(ctx, 0, lastUse))
		must(t, core.SaveClockMark(ctx, store.ClockMark{At: lastUse}))
	})
	s.start()
	s.enroll(1)
	d := s.listen("ac-0", v5)
	sent := s.send(`{"name":"report_state","target":{"device":"ac-0"}}`)
	d.obey()
	s.awaitCounts(sent.ID, command.Counts{command.Succeeded: 1})

	for _, path := range []string{"/devices/ac-0/readings" + allTime, "/audit?user=earlier", "/alerts"} {
		count := func() int { return len(s.get(path)["items"].([]any)) }
		testbed.Eventually(t, "retention to be applied to "+path, func() bool { return count() < 2 })
		if count() != 1 {
			t.Errorf("GET %s has lost what was stored at the last use", path)
		}
	}
	_, err := api.Call[api.Command](ctx, s.api, "GET", "/commands/"+sent.ID, nil)
	must(t, err)
}
