package storetest

import (
	"encoding/json"
	"time"

	"github.com/google/uuid"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
)

var operator = access.Actor{Kind: access.ByPerson, Name: "tester"}

func risingID() string { return uuid.Must(uuid.NewV7()).String() }

func (f *fixture) draftJob(group, name string) job.Job {
	spec := job.Spec{Group: group, Name: name, Script: "return \"\x00\"", Params: json.RawMessage(`{"z":"<b>","a":1e400}`)}
	return job.Job{ID: risingID(), Version: job.Version{Number: 1, Spec: spec, EditedAt: f.now, EditedBy: operator}, Since: f.now}
}

// saveJob returns the job with its new revision.
func (f *fixture) saveJob(job job.Job) job.Job {
	f.Helper()
	f.ok(f.store.SaveJob(f.ctx, job))
	job.Revision = f.jobNews(0).Revision
	return job
}

func (f *fixture) addJob(name string) job.Job { return f.saveJob(f.draftJob("", name)) }

func (f *fixture) jobNews(after fleet.Revision) *store.JobNews {
	f.Helper()
	return must(f.store.JobChanges(f.ctx, after))(f)
}

func (f *fixture) storedJob(id string) store.StoredJob {
	f.Helper()
	return must(f.store.Job(f.ctx, id))(f)
}

func (f *fixture) wantTitles(query store.JobQuery, want ...string) {
	f.Helper()
	jobs := must(f.store.ListJobs(f.ctx, query))(f)
	var titles []string
	for _, job := range jobs {
		titles = append(titles, job.Title())
	}
	f.equal("jobs", titles, want)
}

func (f *fixture) wantJobValue(job job.Job, key, want string) {
	f.Helper()
	f.equal("value", string(must(f.store.JobValue(f.ctx, job.ID, key))(f)), want)
}

// endedLease returns a lease that another node's claim has ended.
func (f *fixture) endedLease() fleet.Lease {
	f.Helper()
	old := fleet.Lease{Slot: 7}
	must(f.store.ClaimSlots(f.ctx, "successor", []fleet.Lease{old}))(f)
	return old
}

var jobPromises = promises{
	"JobComesBackAsItWasSaved": func(f *fixture) {
		job := f.addJob("report")
		f.equal("job", f.storedJob(job.ID), store.StoredJob{Job: job})
		for _, id := range unstorableText {
			f.refused(errorOf(f.store.Job(f.ctx, id)), fleet.ErrNotFound)
		}
	},

	"OneOfSimultaneousJobEditsWins": func(f *fixture) {
		job := f.addJob("report")
		job.Number++
		f.equal("winners", f.winners(together(4, func(int) error { return f.store.SaveJob(f.ctx, job) }), store.ErrStale), 1)
	},

	"JobNameIsUniqueInItsGroupUntilItIsGivenUp": func(f *fixture) {
		first := f.saveJob(f.draftJob("ops", "report"))
		f.saveJob(f.draftJob("billing", "report"))
		f.refused(f.store.SaveJob(f.ctx, f.draftJob("ops", "report")), fleet.ErrConflict)

		first.Name, first.Number = "summary", 2
		first = f.saveJob(first)
		second := f.saveJob(f.draftJob("ops", "report"))
		second.Name = "summary"
		f.refused(f.store.SaveJob(f.ctx, second), fleet.ErrConflict)
		first.Deleted = true
		f.saveJob(first)
		f.saveJob(second)
		f.wantTitles(store.JobQuery{Limit: 9}, "billing/report", "ops/summary")
	},

	"JobsArePagedByGroupAndName": func(f *fixture) {
		for _, title := range [][2]string{{"a b", "x"}, {"a", "y"}, {"", "z"}, {"a", "x"}, {"a", "x2"}} {
			f.saveJob(f.draftJob(title[0], title[1]))
		}
		f.wantTitles(store.JobQuery{Limit: 2}, "z", "a/x")
		f.wantTitles(store.JobQuery{AfterGroup: "a", AfterName: "x", Limit: 9}, "a/x2", "a/y", "a b/x")
		f.wantTitles(store.JobQuery{Group: new("a"), AfterGroup: "a", AfterName: "x2", Limit: 9}, "a/y")
		f.wantTitles(store.JobQuery{Group: new("\xff"), Limit: 9})
		groups := must(f.store.JobGroups(f.ctx))(f)
		f.equal("groups", groups, []store.JobGroup{{Name: "", Jobs: 1}, {Name: "a", Jobs: 3}, {Name: "a b", Jobs: 1}})
	},

	"EachVersionOfAJobIsKeptOnce": func(f *fixture) {
		first := f.addJob("report")
		second := first
		second.Number, second.Script = 2, "return 2"
		second = f.saveJob(second)
		second.Paused = true
		f.saveJob(second)
		for before, want := range map[int][]job.Version{0: {second.Version, first.Version}, 2: {first.Version}} {
			f.equal("versions", must(f.store.JobVersions(f.ctx, first.ID, before, 9))(f), want)
		}
	},

	"JobFeedTellsOfEditsDeletionsTheSwitchAndRequests": func(f *fixture) {
		f.equal("news of an empty store", f.jobNews(0) == nil, true)
		kept, doomed := f.addJob("kept"), f.addJob("doomed")
		seen := doomed.Revision
		f.equal("news without a change", f.jobNews(seen) == nil, true)

		changed := f.store.Changed()
		doomed.Deleted = true
		doomed = f.saveJob(doomed)
		<-changed
		must(f.store.TurnJobSwitch(f.ctx, true, operator, f.now))(f)
		request := job.RunRequest{ID: risingID(), JobID: kept.ID, By: operator, At: f.now}
		f.ok(f.store.RequestRun(f.ctx, request))
		f.equal("news", f.jobNews(seen), &store.JobNews{
			Revision: seen + 3, Jobs: []job.Job{doomed}, Requests: []job.RunRequest{request},
			Switch: job.Switch{Paused: true, PausedAt: f.now, By: operator},
		})
	},

	"DeletedJobKeepsItsValuesUntilItIsPruned": func(f *fixture) {
		old, recent, live := f.addJob("old"), f.addJob("recent"), f.addJob("live")
		for i, j := range []*job.Job{&old, &recent} {
			f.ok(f.store.SaveJobValue(f.ctx, fleet.Lease{}, j.ID, "count", json.RawMessage(`1`)))
			j.Deleted, j.DeletedAt = true, f.now.Add(time.Duration(i)*time.Hour)
			*j = f.saveJob(*j)
		}
		f.equal("deleted", must(f.store.DeletedJobs(f.ctx, "", 9))(f), []job.Job{old, recent})
		f.ok(f.store.PruneDeletedJobs(f.ctx, recent.DeletedAt))
		f.equal("deleted", must(f.store.DeletedJobs(f.ctx, "", 1))(f), []job.Job{recent})
		f.wantJobValue(old, "count", "")
		f.wantJobValue(recent, "count", `1`)
		f.refused(errorOf(f.store.DeletedJob(f.ctx, old.ID)), fleet.ErrNotFound)
		f.refused(errorOf(f.store.DeletedJob(f.ctx, live.ID)), fleet.ErrNotFound)
	},

	"JobValuesAreFencedAndGoWithTheirJob": func(f *fixture) {
		job := f.addJob("report")
		save := func(key, value string) {
			f.ok(f.store.SaveJobValue(f.ctx, fleet.Lease{}, job.ID, key, json.RawMessage(value)))
		}
		save("count", `1`)
		save("note", `"\u0000"`)
		f.refused(f.store.SaveJobValue(f.ctx, f.endedLease(), job.ID, "count", json.RawMessage(`2`)), store.ErrFenced)
		f.wantJobValue(job, "count", `1`)
		f.ok(f.store.SaveJobValue(f.ctx, fleet.Lease{}, job.ID, "count", nil))
		f.wantJobValue(job, "count", "")
		f.wantJobValue(job, "note", `"\u0000"`)

		job.Deleted = true
		f.saveJob(job)
		save("late", `1`)
		f.wantJobValue(job, "note", "")
		f.wantJobValue(job, "late", "")
	},
}

var instancePromises = promises{
	"InstanceLastsUntilItExpiresOrWithdraws": func(f *fixture) {
		lease := func(namespace, address string, d time.Duration) job.Instance {
			instance := job.Instance{Namespace: namespace, Address: address, ExpiresAt: f.now.Add(d)}
			f.ok(f.store.SaveInstance(f.ctx, instance))
			return instance
		}
		want := func(namespace string, at time.Time, instances ...job.Instance) {
			f.Helper()
			f.equal("instances", must(f.store.Instances(f.ctx, namespace, at))(f), instances)
		}
		lease("billing", "a:1", time.Second)
		renewed, brief, other := lease("billing", "a:1", time.Minute), lease("billing", "b:1", time.Second), lease("billing2", "a:1", time.Minute)
		want("billing", f.now, renewed, brief)
		want("", brief.ExpiresAt, renewed, other)
		f.ok(f.store.PruneInstances(f.ctx, brief.ExpiresAt))
		f.ok(f.store.DeleteInstance(f.ctx, "billing2", "a:1"))
		want("", f.now, renewed)
	},
}
