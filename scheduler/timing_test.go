package scheduler

import (
	"errors"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
)

func TestEachScheduledTimeSendsOneCommandOnTheDot(t *testing.T) {
	simulate(t, func(s *site) {
		s.start("a")
		j := s.create(every10s, ping)
		s.until(35)
		s.wantRuns(j, "10 succeeded", "20 succeeded", "30 succeeded")
		commands, last := s.commands(), s.runs(j)[2]
		s.equal("commands", len(commands), 3)
		s.equal("start", last.StartedAt, last.ScheduledAt)
		s.equal("sent", last.Commands, []job.SentCommand{
			{ID: commands[0].ID, Name: "ping", Target: fleet.Target{All: true}, Priority: command.Normal, Total: 3, Exempt: 1},
		})
		s.wantAlerts()
	})
}

func TestJobForOneInstantRunsExactlyOnce(t *testing.T) {
	simulate(t, func(s *site) {
		a := s.start("a")
		job := s.create(`"cron":"5 0 18 31 12 ? 1999","zone":"America/Chicago"`, ping)
		s.until(6)
		a.crash()
		s.start("a")
		s.until(60)
		s.wantRuns(job, "5 succeeded")
	})
}

func TestMisfirePolicySettlesAnOutage(t *testing.T) {
	for policy, want := range map[string][]string{
		`"misfire":"latest"`:                      {"20 missed x4", "60 succeeded @65"},
		`"misfire_grace":"4s"`:                    {"20 missed x5"},
		`"misfire":"skip"`:                        {"20 missed x5"},
		`"misfire":"catch_up","catch_up_limit":2`: {"20 missed x3", "50 succeeded @65", "60 succeeded @65"},
	} {
		t.Run(policy, func(t *testing.T) {
			simulate(t, func(s *site) {
				a := s.start("a")
				job := s.create(every10s, ping, policy)
				s.until(15)
				a.crash()
				s.until(65)
				s.start("b")
				s.until(71)
				s.wantRuns(job, append(append([]string{"10 succeeded"}, want...), "70 succeeded")...)
				s.wantAlerts("missed x1")
			})
		})
	}
}

func TestLongOutageIsOneSpanWithAnExactCount(t *testing.T) {
	simulate(t, func(s *site) {
		job := s.create(`"cron":"* * * * * ?"`, ping)
		s.until(86400.5)
		s.start("a")
		s.until(86400.6)
		s.wantRuns(job, "1 missed x86399", "86400 succeeded")
		s.equal("end of the span", s.runs(job)[0].MissedUntil, s.opened.Add(86399*time.Second))
	})
}

func TestCaughtUpRunsTakeTurnsRatherThanSkipEachOther(t *testing.T) {
	simulate(t, func(s *site) {
		job := s.create(`"cron":"10,20 0 0 * * ?","misfire":"catch_up"`, ping25s)
		s.until(30)
		s.start("a")
		s.until(90)
		s.wantRuns(job, "10 succeeded @30", "20 succeeded @55")
	})
}

func TestClockThatStepsBackRepeatsNoTime(t *testing.T) {
	simulate(t, func(s *site) {
		job := s.create(every10s, ping)
		// What an owner leaves whose clock read 35 s before it was set back to zero.
		step := store.Step{JobID: job, Lease: fleet.Lease{Slot: fleet.SlotOf(job)}, Through: s.opened.Add(30 * time.Second)}
		must(s.store.TakeSteps(s.Context(), 1, []store.Step{step}, time.Now()))
		s.start("a")
		s.until(45)
		s.wantRuns(job, "40 succeeded")
	})
}

func TestPausedTimesAreNeitherRunNorMissed(t *testing.T) {
	for name, setPaused := range map[string]func(s *site, job string, paused bool){
		"one job": func(s *site, job string, paused bool) {
			must(s.jobs.SetPaused(s.Context(), operator, job, paused))
		},
		"all jobs": func(s *site, _ string, paused bool) { must(s.jobs.SetAllPaused(s.Context(), operator, paused)) },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(s *site) {
				a := s.start("a")
				job := s.create(every10s, ping)
				for i, second := range []float64{15, 32, 34} { // no time falls between the two pauses
					s.until(second)
					setPaused(s, job, i != 1)
				}
				a.crash()
				s.start("b")
				s.until(55)
				setPaused(s, job, false)
				s.until(65)
				s.wantRuns(job, "10 succeeded", "60 succeeded")
			})
		})
	}
}

func TestEditsWhileTheOwnerIsAwayHideNoMissedTime(t *testing.T) {
	simulate(t, func(s *site) {
		job := s.create(every10s, ping)
		s.until(25)
		must(s.jobs.Edit(s.Context(), operator, job, 1, specOf(`"cron":"*/7 * * * * ?"`, ping)))
		s.until(36)
		must(s.jobs.SetPaused(s.Context(), operator, job, true))
		s.until(50)
		must(s.jobs.SetPaused(s.Context(), operator, job, false))
		s.start("a")
		s.until(57)
		s.wantRuns(job, "10 missed x4", "56 succeeded") // 10 and 20, then 28 and 35
	})
}

func TestOldRunsAndAlertsAreForgotten(t *testing.T) {
	simulate(t, func(s *site) {
		s.settings.RunRetention = time.Minute
		job := s.create(`"cron":"10 0,2 0 * * ?","misfire":"skip"`, ping)
		s.until(20)
		s.start("a")
		s.until(21)
		s.wantAlerts("missed x1")
		s.until(141)
		s.wantRuns(job, "130 succeeded")
		s.wantAlerts()
	})
}

func TestEditBasedOnAnOldVersionIsRefused(t *testing.T) {
	simulate(t, func(s *site) {
		job := s.create(every10s, ping)
		must(s.jobs.Edit(s.Context(), operator, job, 1, specOf(never, ping)))
		if _, err := s.jobs.Edit(s.Context(), operator, job, 1, specOf(every10s, ping25s)); !errors.Is(err, fleet.ErrConflict) {
			s.Fatalf("got %v, want a conflict", err)
		}
		s.until(15)
		must(s.jobs.Restore(s.Context(), operator, job, 2, 1))
		s.start("a")
		s.until(25)
		s.wantRuns(job, "20 succeeded")
		s.equal("version", s.runs(job)[0].JobVersion, 3)
	})
}
