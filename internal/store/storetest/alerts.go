package storetest

import (
	"fmt"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
)

// wantAlerts takes each as "job kind count", and returns the alerts.
func (f *fixture) wantAlerts(query store.AlertQuery, want ...string) []alert.Alert {
	f.Helper()
	query.Limit = 100
	alerts := must(f.store.ListAlerts(f.ctx, query))(f)
	var got []string
	for _, alert := range alerts {
		got = append(got, fmt.Sprint(alert.Job, " ", alert.Kind, " ", alert.Count))
	}
	f.equal("alerts", got, want)
	return alerts
}

func (f *fixture) alertsToPost(count int) []alert.Alert {
	f.Helper()
	alerts := must(f.store.AlertsToPost(f.ctx, f.now, 100))(f)
	f.equal("alerts to post", len(alerts), count)
	return alerts
}

var alertPromises = promises{
	"IncidentsGatherByJobAndKindUntilAQuietSpell": func(f *fixture) {
		a, b := f.addJob("a"), f.addJob("b")
		f.rewrite(f.addRun(a, job.RunFailed)) // a repeat is no second incident
		f.addRun(a, job.RunSucceeded)
		f.addRun(a, job.RunMissed)
		slow := f.addRun(b, job.RunRunning)
		slow.Slow = true
		f.rewrite(f.rewrite(slow))
		f.wait(alert.Window)
		f.addRun(a, job.RunLost)
		f.wait(alert.Window + time.Second)
		f.addRun(a, job.RunTimedOut)

		all := f.wantAlerts(store.AlertQuery{}, "a failed 1", "b slow 1", "a missed 1", "a failed 2")
		f.wantAlerts(store.AlertQuery{JobID: a.ID, Before: all[0].ID}, "a missed 1", "a failed 2")
		f.ok(f.store.PruneAlerts(f.ctx, openingTime.Add(time.Second)))
		f.wantAlerts(store.AlertQuery{}, "a failed 1", "a failed 2")
		f.alertsToPost(2)
	},

	"IncidentDuringAPostIsPostedInTheNextWindow": func(f *fixture) {
		j := f.addJob("a")
		f.addRun(j, job.RunFailed)
		first := f.alertsToPost(1)[0]
		f.addRun(j, job.RunFailed)
		f.refused(f.store.SavePosting(f.ctx, f.endedLease(), first.ID, first.Posted(f.now)), store.ErrFenced)
		f.ok(f.store.SavePosting(f.ctx, fleet.Lease{}, first.ID, first.Posted(f.now)))
		f.alertsToPost(0)

		f.wait(alert.Window)
		second := f.alertsToPost(1)[0]
		f.equal("count", second.Count, 2)
		f.ok(f.store.SavePosting(f.ctx, fleet.Lease{}, second.ID, second.Posted(f.now)))
		f.wait(time.Hour)
		f.alertsToPost(0)
	},
}
