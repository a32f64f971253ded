package scheduler

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
)

func TestOverlapPolicyDecidesOnARunThatFindsAnotherGoing(t *testing.T) {
	for policy, want := range map[string][]string{
		"skip":    {"10 succeeded", "20 skipped", "30 skipped", "40 running"},
		"queue":   {"10 succeeded", "20 running @35", "30 queued", "40 queued"},
		"replace": {"10 canceled", "20 canceled", "30 canceled", "40 running"},
		"allow":   {"10 succeeded", "20 running", "30 running", "40 running"},
	} {
		t.Run(policy, func(t *testing.T) {
			simulate(t, func(s *site) {
				s.start("a")
				job := s.create(every10s, ping25s, `"overlap":"`+policy+`"`)
				s.until(41)
				s.wantRuns(job, want...)
			})
		})
	}
}

func TestQueueIsBoundedAndAPauseEmptiesIt(t *testing.T) {
	simulate(t, func(s *site) {
		s.start("a")
		j := s.create(`"cron":"* * * * * ?","overlap":"queue","command":{"name":"ping","target":{"all":true},"wait":"1h"}`)
		s.until(102.5)
		s.equal("the 100th in the queue", s.runs(j)[100].Status, job.RunQueued)
		s.equal("the next", s.runs(j)[101].Status, job.RunSkipped)
		must(s.jobs.SetPaused(s.Context(), operator, j, true))
		s.until(103)
		s.equal("the running one", s.runs(j)[0].Status, job.RunRunning)
		s.equal("the 100th in the queue", s.runs(j)[100].Status, job.RunSkipped)
	})
}

func TestRunNowTakesParamsEvenWhilePaused(t *testing.T) {
	simulate(t, func(s *site) {
		s.start("a")
		j := s.create(every10s, `"command":{"name":"blink","params":{"color":"red","times":1},"target":{"device":"ac-0"}}`)
		must(s.jobs.SetAllPaused(s.Context(), operator, true))
		run := must(s.jobs.RunNow(s.Context(), operator, j, json.RawMessage(`{"times":3}`)))
		s.equal("status", run.Status, job.RunSucceeded)
		s.equal("params", string(s.commands()[0].Params), `{"color":"red","times":3}`)
	})
}

func TestCancelEndsARunningAndAQueuedRun(t *testing.T) {
	simulate(t, func(s *site) {
		s.start("a")
		job := s.create(every10s, ping25s, `"overlap":"queue"`)
		s.until(31)
		for _, i := range []int{1, 0} {
			s.equal("error", must(s.jobs.CancelRun(s.Context(), operator, s.runs(job)[i].ID)).Error, "canceled by ada")
		}
		s.wantRuns(job, "10 canceled", "20 canceled", "30 running @31")
	})
}

func TestRunThatIsCanceledBeforeItsOwnerHearsOfItSendsNothing(t *testing.T) {
	simulate(t, func(s *site) {
		job := s.create(never, ping)
		must(s.jobs.CancelRun(s.Context(), operator, must(s.jobs.RunNow(s.Context(), operator, job, nil)).ID))
		must(s.jobs.RunNow(s.Context(), operator, job, nil))
		s.start("a")
		s.until(7)
		s.wantRuns(job, "0 canceled", "4 succeeded @6")
		s.equal("commands", len(s.commands()), 1)
	})
}

func TestDeletingAJobCancelsItsRuns(t *testing.T) {
	simulate(t, func(s *site) {
		s.start("a")
		job := s.create(every10s, ping25s, `"overlap":"queue"`)
		s.until(21)
		s.ok(s.jobs.Delete(s.Context(), operator, job))
		s.until(60)
		s.wantRuns(job, "10 canceled", "20 canceled")
	})
}

func (s *site) reply(state command.DeliveryState, device fleet.DeviceNumber) {
	lease := fleet.Lease{Epoch: must(s.store.Claims(s.Context()))[0].Epoch}
	receipt := command.Receipt{CommandID: s.commands()[0].ID, Device: device, State: state, Lease: lease, Remark: command.Remark{Reason: "because"}}
	must(s.store.RecordReceipts(s.Context(), []command.Receipt{receipt}, time.Now()))
}

func TestCommandJobFailsWhenTooManyDevicesDo(t *testing.T) {
	for allowed, want := range map[string]string{"49": "10 failed", "50": "10 succeeded"} {
		t.Run(allowed, func(t *testing.T) {
			simulate(t, func(s *site) {
				s.start("a")
				job := s.create(every10s, `"command":{"name":"ping","target":{"all":true},"wait":"1m","max_failed_percent":`+allowed+`}`)
				s.until(11)
				s.reply(command.Succeeded, 0)
				s.reply(command.Failed, 1) // and the third is exempt
				s.until(12)
				s.wantRuns(job, want)
				s.contains(string(s.runs(job)[0].Result), `"failed":1`)
			})
		})
	}
}

func TestRetriesBackOffAndNeverSendTwice(t *testing.T) {
	simulate(t, func(s *site) {
		s.start("a")
		j := s.create(`"cron":"10 0 0 * * ?","retries":2,"retry_backoff":"3s","command":{"name":"ping","target":{"all":true},"wait":"1s"}`)
		s.until(30)
		run := s.runs(j)[0]
		s.equal("status", run.Status, job.RunFailed)
		s.equal("attempts", run.Attempts, 3)
		s.equal("duration", run.FinishedAt.Sub(run.StartedAt), (1+3+1+6+1)*time.Second)
		s.equal("commands", len(s.commands()), 1)
		s.contains(run.Log, "attempt 2 failed, and the next is in 6s: 2 of 2 devices did not succeed")
	})
}

func TestRetrySendsACommandThatWasRefusedAtFirst(t *testing.T) {
	simulate(t, func(s *site) {
		s.start("a")
		job := s.create(every10s, `"retries":1,"command":{"name":"ping","target":{"device":"ac-0"}}`)
		s.ok(s.services.Devices.Delete(s.Context(), operator, "ac-0"))
		s.until(20.5)
		_, err := s.services.Devices.Enroll(s.Context(), operator, device.Enrollment{ID: "ac-0"})
		s.ok(err)
		s.until(22)
		s.wantRuns(job, "10 failed", "20 succeeded")
		s.contains(s.runs(job)[0].Error, `"ac-0"`)
		s.equal("commands", len(s.commands()), 1)
	})
}

func TestSlowRunAlertsWhileItIsStillGoing(t *testing.T) {
	simulate(t, func(s *site) {
		s.start("a")
		job := s.create(every10s, ping25s, `"alert_after":"4s"`)
		s.until(13.9)
		s.wantAlerts()
		s.until(14)
		s.wantRuns(job, "10 running")
		s.equal("message", must(s.store.ListAlerts(s.Context(), store.AlertQuery{Limit: 9}))[0].Message, "a run is still going after 4s")
		s.until(39)
		s.wantAlerts("slow x1")
	})
}

func TestWaitingForRepliesIsNotSlowByDefault(t *testing.T) {
	simulate(t, func(s *site) {
		s.start("a")
		s.create(every10s, ping25s)
		// Its first attempt fails at 30, and the wait for the next does count.
		retried := specOf(every10s, `"retries":1,"retry_backoff":"1m","command":{"name":"ping","target":{"all":true},"wait":"20s"}`)
		retried.Name = "retried"
		must(s.jobs.Create(s.Context(), operator, retried, false))
		s.until(34.9)
		s.wantAlerts()
		s.until(39)
		s.wantAlerts("slow x1")
	})
}

func TestDeletedJobComesBackPausedAndThenRunsAgain(t *testing.T) {
	simulate(t, func(s *site) {
		s.start("a")
		id := s.create(every10s, ping)
		s.until(11)
		s.ok(s.jobs.Delete(s.Context(), operator, id))
		s.create(never, ping) // which takes its name
		s.until(25)
		s.contains(errorOf(s.jobs.Undelete(s.Context(), operator, id, "")).Error(), "under a new name")
		s.equal("paused", must(s.jobs.Undelete(s.Context(), operator, id, "again")).Paused, true)
		s.until(35)
		must(s.jobs.SetPaused(s.Context(), operator, id, false))
		s.until(41)
		s.wantRuns(id, "10 succeeded", "40 succeeded")
		s.equal("versions", len(must(s.jobs.Versions(s.Context(), operator, id, 0, 9))), 2)
	})
}
