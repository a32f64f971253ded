package scheduler

import (
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/service/jobs"
)

// noteHold raises an alert for a job that a wrong clock holds up, once for each hold and owner.
func (p *plan) noteHold() {
	until, held := jobs.HeldUntil(p.entry.job, p.Through, p.now)
	if !held {
		return
	}
	if p.heldUntil = until; !until.Equal(p.entry.heldUntil) {
		p.Alerts = append(p.Alerts, alert.Alert{Kind: job.AlertHeld, JobID: p.JobID, Job: p.Title}.Incident(p.now,
			"the job will not run until after %s, as a clock was ahead; check the clocks, and then free the job", until.UTC().Format(time.RFC3339)))
	}
}

// watchClock has every job looked at if the clock has been set back, as none would wake by itself.
func (o *owner) watchClock(now time.Time) {
	now = now.Round(0) // by the wall clock
	if job.Ahead(o.lastStep, now) {
		for _, e := range o.entries {
			o.attend(e)
		}
	}
	o.lastStep = now
}
