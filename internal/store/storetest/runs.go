package storetest

import (
	"encoding/base64"
	"encoding/json"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/commandrules"
)

// stepOf returns a step that gives a job one run, a second after its last.
func (f *fixture) stepOf(j job.Job, status job.RunStatus) store.Step {
	f.Helper()
	from := f.storedJob(j.ID).Through
	due := from.Add(time.Second)
	if from.IsZero() {
		due = f.now.Truncate(time.Second)
	}
	run := job.Run{ID: risingID(), JobID: j.ID, Status: status, ScheduledAt: due, StartedAt: f.now}
	if !status.Open() {
		run = run.End(status, "why", f.now)
	}
	return store.Step{JobID: j.ID, Title: j.Title(), From: from, Through: due, Runs: []store.RunWrite{{Run: run}}}
}

func (f *fixture) trySteps(steps ...store.Step) (map[string][]job.Run, error) {
	return f.store.TakeSteps(f.ctx, f.jobNews(0).Revision, steps, f.now)
}

func (f *fixture) take(step store.Step) job.Run {
	f.Helper()
	taken := must(f.trySteps(step))(f)
	return taken[step.JobID][0]
}

func (f *fixture) addRun(job job.Job, status job.RunStatus) job.Run {
	f.Helper()
	return f.take(f.stepOf(job, status))
}

func (f *fixture) rewrite(run job.Run) job.Run {
	f.Helper()
	job := f.storedJob(run.JobID)
	return f.take(store.Step{JobID: job.ID, Title: job.Title(), From: job.Through, Through: job.Through, Runs: []store.RunWrite{{Run: run}}})
}

func (f *fixture) wantRuns(query store.RunQuery, want ...job.Run) {
	f.Helper()
	if query.Limit == 0 {
		query.Limit = 100
	}
	f.equal("runs", must(f.store.ListRuns(f.ctx, query))(f), want)
}

// noise returns a JSON string of about size bytes, which no store can compress.
func noise(seed, size int) string {
	raw := make([]byte, size/4*3)
	_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(raw) // which never fails
	return `"` + base64.StdEncoding.EncodeToString(raw) + `"`
}

var runPromises = promises{
	"ScheduledTimeGetsOneRunHoweverManyTry": func(f *fixture) {
		j := f.addJob("report")
		steps := []store.Step{f.stepOf(j, job.RunRunning), f.stepOf(j, job.RunRunning), f.stepOf(j, job.RunRunning)}
		errs := together(len(steps), func(i int) error {
			_, err := f.store.TakeSteps(f.ctx, j.Revision, steps[i:i+1], f.now)
			return err
		})
		f.equal("winners", f.winners(errs, store.ErrStale), 1)
		f.equal("through", f.storedJob(j.ID).Through, steps[0].Through)
	},

	"FixedCommandCommitsWithItsRunOrNotAtAll": func(f *fixture) {
		j, other := f.addJob("report"), f.addJob("other")
		step, fenced := f.stepOf(j, job.RunSucceeded), f.stepOf(other, job.RunRunning)
		step.Runs[0].Command, fenced.Lease = new(f.submission(plain().fromJob(), 1, 2)), f.endedLease()
		f.refused(errorOf(f.trySteps(step, fenced)), store.ErrFenced)
		f.wantRuns(store.RunQuery{})
		f.wantLive()

		run := f.take(step)
		f.equal("commands", run.Commands, []job.SentCommand{new(job.KeptLists).Sent(f.list(store.CommandQuery{Limit: 9})[0])})
		f.wantRuns(store.RunQuery{}, run)
	},

	"RefusedCommandFailsItsOwnRunAlone": func(f *fixture) {
		first, second := f.submission(plain(), 1), f.submission(plain(), 1)
		first.IdempotencyKey, second.IdempotencyKey, second.Fingerprint = "key", "key", "another"
		a, b := f.stepOf(f.addJob("a"), job.RunSucceeded), f.stepOf(f.addJob("b"), job.RunSucceeded)
		a.Runs[0].Command, b.Runs[0].Command = &first, &second
		taken := must(f.trySteps(a, b))(f)
		f.equal("statuses", []job.RunStatus{taken[a.JobID][0].Status, taken[b.JobID][0].Status}, []job.RunStatus{job.RunSucceeded, job.RunFailed})
	},

	"CommandsOfOneBatchAreStoredAsGiven": func(f *fixture) {
		wide := f.submission(shed().emergency())
		wide.Audience.AddRange(0, 100)
		given := []commandrules.Submission{f.submission(plain().params(`{"text":"<b>\u0000\\ \"{,}"}`), 1, 2), wide, f.submission(plain(), 3)}
		var steps []store.Step
		for i, name := range []string{"narrow", "wide", "single"} {
			steps = append(steps, f.stepOf(f.addJob(name), job.RunSucceeded))
			steps[i].Runs[0].Command = &given[i]
		}
		taken := must(f.trySteps(steps...))(f)
		for i, step := range steps {
			stored := must(f.store.Command(f.ctx, taken[step.JobID][0].Commands[0].ID))(f)
			want := given[i].Command
			want.ID, want.Seq = stored.ID, stored.Seq
			f.equal("command", stored.Command, want)
			f.equal("audience", stored.Ledger.Audience().ToArray(), given[i].Audience.ToArray())
		}
	},

	"MailboxLimitHoldsWithinOneBatch": func(f *fixture) {
		f.send(plain().keyed("moved"), 1)
		step := f.stepOf(f.addJob("flood"), job.RunSucceeded)
		run := step.Runs[0].Run
		step.Runs, run.RequestedBy = nil, operator
		add := func(r request, device fleet.DeviceNumber) {
			run.ID = risingID()
			step.Runs = append(step.Runs, store.RunWrite{Run: run, Command: new(f.submission(r, device))})
		}
		for range command.MaxWaiting { // one too many
			add(plain(), 1)
		}
		add(plain().keyed("moved"), 2) // which makes room for one
		add(plain(), 1)
		add(plain(), 1)
		taken := must(f.trySteps(step))(f)
		var refused []int
		for i, run := range taken[step.JobID] {
			if run.Status == job.RunFailed {
				refused = append(refused, i)
			}
		}
		f.equal("refused", refused, []int{command.MaxWaiting - 1, command.MaxWaiting + 2})
	},

	"DeletedJobGetsNoRequest": func(f *fixture) {
		j := f.addJob("report")
		running := f.addRun(j, job.RunRunning)
		j.Deleted = true
		f.saveJob(j)
		f.refused(f.store.RequestRun(f.ctx, job.RunRequest{ID: risingID(), JobID: j.ID, By: operator, At: f.now}), fleet.ErrNotFound)
		f.ok(f.store.RequestRun(f.ctx, job.RunRequest{ID: risingID(), JobID: j.ID, Cancel: running.ID, By: operator, At: f.now}))
		f.equal("requests", len(f.jobNews(0).Requests), 0)
	},

	"StepPlannedBeforeAPauseIsPassedOver": func(f *fixture) {
		paused, other := f.addJob("paused"), f.addJob("other")
		seen := other.Revision
		paused.Paused = true
		paused = f.saveJob(paused)
		taken := must(f.store.TakeSteps(f.ctx, seen, []store.Step{f.stepOf(paused, job.RunRunning), f.stepOf(other, job.RunRunning)}, f.now))(f)
		f.equal("steps taken", len(taken), 1)

		must(f.store.TurnJobSwitch(f.ctx, true, operator, f.now))(f)
		must(f.store.TakeSteps(f.ctx, paused.Revision, []store.Step{f.stepOf(other, job.RunRunning)}, f.now))(f)
		f.wantRuns(store.RunQuery{}, taken[other.ID]...)
	},

	"RunThatHasEndedNeverChanges": func(f *fixture) {
		running := f.addRun(f.addJob("report"), job.RunRunning)
		lost := f.rewrite(running.End(job.RunLost, "", f.now))
		f.equal("run", f.rewrite(running.End(job.RunSucceeded, "", f.now)), lost)
		f.wantRuns(store.RunQuery{JobID: running.JobID}, lost)
	},

	"ProgressHoldsOnlyOpenRuns": func(f *fixture) {
		j, idle := f.addJob("report"), f.addJob("idle")
		f.rewrite(f.addRun(j, job.RunRunning).End(job.RunFailed, "", f.now))
		running := f.addRun(j, job.RunRunning)
		running.Log = "\x00<b>"
		running = f.rewrite(running)
		queued := f.addRun(j, job.RunQueued)
		progress := must(f.store.JobProgress(f.ctx, []string{j.ID, idle.ID}))(f)
		f.equal("progress", progress, map[string]store.JobProgress{j.ID: {Through: queued.ScheduledAt, Open: []job.Run{running, queued}}, idle.ID: {}})
	},

	"RequestIsAnsweredOnceAndShowsAsItsRunMeanwhile": func(f *fixture) {
		j := f.addJob("report")
		request := job.RunRequest{ID: risingID(), JobID: j.ID, By: operator, At: f.now}
		f.ok(f.store.RequestRun(f.ctx, request))
		run := must(f.store.Run(f.ctx, request.ID))(f)
		f.equal("run", run, request.Run())

		step := store.Step{JobID: j.ID, Requests: []string{request.ID}, Runs: []store.RunWrite{{Run: run.End(job.RunSucceeded, "", f.now)}}}
		ended := f.take(step)
		f.refused(errorOf(f.trySteps(step)), store.ErrStale)
		run = must(f.store.Run(f.ctx, request.ID))(f)
		f.equal("run", run, ended)
		f.equal("requests", len(f.jobNews(0).Requests), 0)
		for _, id := range unstorableText {
			f.refused(errorOf(f.store.Run(f.ctx, id)), fleet.ErrNotFound)
		}
	},

	"RunsArePagedNewestFirst": func(f *fixture) {
		a, b := f.addJob("a"), f.addJob("b")
		a1, b1, a2, a3 := f.addRun(a, job.RunFailed), f.addRun(b, job.RunSucceeded), f.addRun(a, job.RunRunning), f.addRun(a, job.RunQueued)
		f.wantRuns(store.RunQuery{}, a3, a2, b1, a1)
		f.wantRuns(store.RunQuery{Before: a2.ID, Limit: 1}, b1)
		f.wantRuns(store.RunQuery{JobID: a.ID}, a3, a2, a1)
		f.wantRuns(store.RunQuery{JobID: a.ID, Before: a2.ID}, a1)
		f.wantRuns(store.RunQuery{JobID: a.ID, Status: job.RunQueued}, a3)
		f.wantRuns(store.RunQuery{JobID: b.ID, Status: job.RunQueued})
		f.wantRuns(store.RunQuery{Status: job.RunRunning, Before: a3.ID}, a2)
		f.wantRuns(store.RunQuery{Status: job.RunRunning, Before: a2.ID})
		f.wantRuns(store.RunQuery{Status: job.RunFailed}, a1)
		f.equal("last run", f.storedJob(b.ID).LastRun, &b1)
	},

	"RareStatusIsFoundAmongLargeRunsWhichAreThenPruned": func(f *fixture) {
		a, b := f.addJob("a"), f.addJob("b")
		a1, b1 := f.addRun(a, job.RunFailed), f.addRun(b, job.RunFailed)
		for seed := range 12 {
			step := f.stepOf(a, job.RunSucceeded)
			step.Runs[0].Run.Result = json.RawMessage(`{"status":"failed","noise":` + noise(seed, 400<<10) + `}`)
			f.take(step)
		}
		a2 := f.addRun(a, job.RunFailed)
		f.wantRuns(store.RunQuery{Status: job.RunFailed}, a2, b1, a1)
		f.wantRuns(store.RunQuery{Status: job.RunFailed, Limit: 2}, a2, b1)
		f.wantRuns(store.RunQuery{Status: job.RunFailed, JobID: a.ID}, a2, a1)
		f.wantRuns(store.RunQuery{Status: job.RunFailed, JobID: a.ID, Before: a2.ID}, a1)
		f.wantRuns(store.RunQuery{Status: job.RunLost})
		f.ok(f.store.PruneRuns(f.ctx, f.now.Add(time.Second)))
		f.wantRuns(store.RunQuery{})
	},

	"StateTooLargeForOneTransactionGoesWithItsJob": func(f *fixture) {
		job, other := f.addJob("a"), f.addJob("b")
		const keys = 12
		for i := range keys {
			f.ok(f.store.SaveJobValue(f.ctx, fleet.Lease{}, job.ID, strconv.Itoa(i), json.RawMessage(noise(i, 400<<10))))
		}
		f.ok(f.store.SaveJobValue(f.ctx, fleet.Lease{}, other.ID, "0", json.RawMessage("1")))
		job.Deleted = true
		f.saveJob(job)
		left := func(job string, key int) int {
			return len(must(f.store.JobValue(f.ctx, job, strconv.Itoa(key)))(f))
		}
		for i := range keys {
			f.equal("bytes left", left(job.ID, i), 0)
		}
		f.equal("the other job's", left(other.ID, 0), 1)
	},

	"PruningSparesOpenAndRecentRuns": func(f *fixture) {
		j := f.addJob("report")
		open := f.addRun(j, job.RunRunning)
		f.addRun(j, job.RunSkipped)
		f.wait(time.Hour)
		recent := f.addRun(j, job.RunSkipped)
		f.ok(f.store.PruneRuns(f.ctx, f.now))
		f.wantRuns(store.RunQuery{}, recent, open)
	},
}
