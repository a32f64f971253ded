package scheduler

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store/postgres"
	"github.com/kingfleet/kingfleet/test/testbed"
)

func TestCutOffRunIsLostAndTheQueueGoesOn(t *testing.T) {
	for name, end := range map[string]func(*node){
		"crash":    (*node).crash,
		"stop":     func(n *node) { n.stop() },
		"takeover": func(*node) {},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(s *site) {
				a := s.start("a")
				job := s.create(every10s, ping25s, `"overlap":"queue","alert_after":"1h"`)
				s.until(32)
				end(a)
				s.start("b")
				s.until(41)
				s.wantRuns(job, "10 lost", "20 running @32", "30 queued", "40 queued")
				s.equal("node", s.runs(job)[1].Node, "b")
				s.equal("commands", len(s.commands()), 2)
				s.wantAlerts("failed x1")
			})
		})
	}
}

func TestDeletedJobIsForgottenOnceItsLastRunHasEnded(t *testing.T) {
	simulate(t, func(s *site) {
		a := s.start("a")
		bystander := newOwner(s.startWith("b", func(fleet.Slot) bool { return false }).Scheduler)
		wantEntries := func(want int) {
			s.Helper()
			s.ok(bystander.catchUp(s.Context()))
			s.equal("entries", len(bystander.entries), want)
		}
		running, requested, idle := s.create(every10s, ping25s), s.create(`"name":"requested"`, never, ping), s.create(`"name":"idle"`, never, ping)
		s.until(12)
		a.crash()
		s.ok(s.store.RequestRun(s.Context(), job.RunRequest{ID: "1", JobID: requested, By: operator.Actor(), At: time.Now()}))
		wantEntries(3)
		for _, job := range []string{running, requested, idle} {
			s.ok(s.jobs.Delete(s.Context(), operator, job))
		}
		wantEntries(2)

		s.start("c")
		s.until(13)
		s.wantRuns(running, "10 lost")
		s.wantRuns(requested, "12 canceled")
		wantEntries(0)
	})
}

func TestFormerOwnerThatHasNotNoticedRunsNothing(t *testing.T) {
	simulate(t, func(s *site) {
		a := s.start("a")
		job := s.create(every10s, ping)
		s.until(15)
		a.link.blind.Store(true)
		s.start("b").stop()
		s.until(45)
		s.wantRuns(job, "10 succeeded")
	})
}

func TestBriefLossOfTheStoreCostsNoRun(t *testing.T) {
	simulate(t, func(s *site) {
		a := s.start("a")
		long, short := s.create(every10s, ping25s), s.create(`"name":"short","cron":"34 0 0 * * ?"`, ping)
		s.until(33)
		a.link.down.Store(true)
		s.until(36.1)
		a.link.down.Store(false)
		s.until(39)
		s.wantRuns(long, "10 succeeded", "20 skipped", "30 skipped")
		s.wantRuns(short, "34 succeeded @36")
	})
}

func TestLongLossOfTheStoreCutsRunsOff(t *testing.T) {
	simulate(t, func(s *site) {
		a := s.start("a")
		job := s.create(every10s, ping25s)
		s.until(11)
		a.link.down.Store(true)
		s.until(33.1)
		a.link.down.Store(false)
		s.until(35)
		s.wantRuns(job, "10 lost", "20 missed x1", "30 running @33")
	})
}

func TestCommitWhoseAnswerIsLostIsNotRepeated(t *testing.T) {
	simulate(t, func(s *site) {
		a := s.start("a")
		fixed, waiting := s.create(every10s, ping), s.create(`"name":"waiting"`, every10s, ping25s)
		s.until(9)
		a.link.mute.Store(true)
		s.until(15)
		a.link.mute.Store(false)
		s.until(21)
		s.wantRuns(fixed, "10 succeeded", "20 succeeded")
		s.wantRuns(waiting, "10 lost", "20 running")
		s.equal("commands", len(s.commands()), 4)
	})
}

func TestEveryTimeIsAccountedForOnceThroughAnyFaults(t *testing.T) {
	simulate(t, func(s *site) {
		var jobs []string
		for _, overlap := range []string{"skip", "queue", "replace", "allow"} {
			for _, misfire := range []string{"latest", "skip", "catch_up"} {
				jobs = append(jobs, s.create(fmt.Sprintf(`"name":"%s-%s","overlap":%[1]q,"misfire":%[2]q,"cron":"* * * * * ?"`, overlap, misfire),
					`"command":{"name":"ping","target":{"all":true},"wait":"1200ms","max_failed_percent":100}`))
			}
		}
		random := rand.New(rand.NewPCG(1, 2))
		linger := func() { time.Sleep(time.Duration(random.IntN(4000)) * time.Millisecond) }
		for i := range 16 {
			n := s.start(fmt.Sprint("node-", i))
			linger()
			[]func(){n.crash, n.stop, func() { n.link.mute.Store(true) }, func() { n.link.blind.Store(true) }}[i%4]()
			linger()
		}
		s.start("last")
		time.Sleep(2 * time.Second)

		s.audit(jobs, "last")
		s.equal("through", must(s.store.Job(s.Context(), jobs[0])).Through, time.Now().Truncate(time.Second))
	})
}

// audit checks that every-second jobs account for each second once, and for each command.
func (s *site) audit(jobs []string, liveNode string) {
	s.Helper()
	sent := 0
	for _, id := range jobs {
		j := must(s.store.Job(s.Context(), id))
		last := j.CreatedAt.Truncate(time.Second)
		for _, run := range s.runs(id) {
			s.equal("the next time accounted for", run.ScheduledAt, last.Add(time.Second))
			last = last.Add(time.Duration(max(run.MissedCount, 1)) * time.Second)
			sent += len(run.Commands)
			if run.Status == job.RunRunning && run.Node != liveNode {
				s.Fatalf("a run is left running on %s", run.Node)
			}
		}
		s.equal("the last time accounted for", last, j.Through)
	}
	s.equal("commands", len(s.commands()), sent)
}

func TestNodesOnPostgresShareJobsAndOneTakesOverTheOthers(t *testing.T) {
	t.Parallel()
	s := siteOn(t, must(postgres.Open(t.Context(), testbed.Postgres(t).NewDatabase(t))))
	const action = `"cron":"* * * * * ?","overlap":"allow","command":{"name":"ping","target":{"all":true},"wait":"1h"}`
	jobs := []string{s.create(action)}
	for len(jobs) < 2 {
		if id := s.create(`"name":"other"`, action); fleet.SlotOf(id) != fleet.SlotOf(jobs[0]) {
			jobs = append(jobs, id)
		} else {
			s.ok(s.jobs.Delete(t.Context(), operator, id))
		}
	}
	awaitRun := func(j, node string, status job.RunStatus) {
		testbed.Eventually(t, fmt.Sprint("a run ", status, " on ", node), func() bool {
			return slices.ContainsFunc(s.runs(j), func(run job.Run) bool { return run.Node == node && run.Status == status })
		})
	}
	a := s.startWith("a", func(slot fleet.Slot) bool { return slot == fleet.SlotOf(jobs[0]) })
	b := s.startWith("b", func(slot fleet.Slot) bool { return slot != fleet.SlotOf(jobs[0]) })
	awaitRun(jobs[0], "a", job.RunRunning)
	awaitRun(jobs[1], "b", job.RunRunning)

	b.crash()
	s.claim(a, anySlot)
	awaitRun(jobs[1], "b", job.RunLost)
	awaitRun(jobs[1], "a", job.RunRunning)
	a.stop()
	s.audit(jobs, "a")
}
