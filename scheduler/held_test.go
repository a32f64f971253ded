package scheduler

import (
	"errors"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

func TestJobThatAClockAheadHoldsUpAlertsAndRunsOnceFreed(t *testing.T) {
	for _, ahead := range []time.Duration{time.Hour, 100 * 24 * time.Hour} {
		for cause, leave := range map[string]func(s *site, job store.StoredJob, then time.Time){
			"a run": func(s *site, job store.StoredJob, then time.Time) {
				step := store.Step{JobID: job.ID, Lease: fleet.Lease{Slot: fleet.SlotOf(job.ID)}, Through: then}
				must(s.store.TakeSteps(s.Context(), 1, []store.Step{step}, then))
			},
			"an edit": func(s *site, job store.StoredJob, then time.Time) {
				job.Since = then
				s.ok(s.store.SaveJob(s.Context(), job.Job))
			},
		} {
			t.Run(cause+" "+ahead.String(), func(t *testing.T) {
				simulate(t, func(s *site) {
					job := s.create(every10s, ping)
					leave(s, must(s.store.Job(s.Context(), job)), s.opened.Add(ahead))
					a := s.start("a")
					s.until(25)
					s.wantAlerts("held x1")
					s.wantRuns(job)

					must(s.jobs.Free(s.Context(), operator, job))
					s.until(35)
					a.stop()
					s.start("b")
					s.until(45)
					s.wantRuns(job, "30 succeeded", "40 succeeded")
					s.wantAlerts("held x1")
					_, err := s.jobs.Free(s.Context(), operator, job)
					s.equal("a second free is a conflict", errors.Is(err, fleet.ErrConflict), true)
				})
			})
		}
	}
}

func TestSwitchTurnedUnderAClockAheadIsTurnedAgainBeforeAJobIsFreed(t *testing.T) {
	simulate(t, func(s *site) {
		job := s.create(every10s, ping)
		must(s.store.TurnJobSwitch(s.Context(), true, operator.Actor(), s.opened))
		must(s.store.TurnJobSwitch(s.Context(), false, operator.Actor(), s.opened.Add(time.Hour)))
		s.start("a")
		s.until(25)
		s.wantAlerts("held x1")
		_, err := s.jobs.Free(s.Context(), operator, job)
		s.contains(err.Error(), "resume all jobs")

		must(s.jobs.SetAllPaused(s.Context(), operator, false))
		must(s.jobs.Free(s.Context(), operator, job))
		s.until(35)
		s.wantRuns(job, "30 succeeded")
	})
}
