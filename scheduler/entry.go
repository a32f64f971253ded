package scheduler

import (
	"iter"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/format/cron"
	"github.com/kingfleet/kingfleet/internal/service/jobs"
)

// An entry is what a node knows of one job. It knows the spec of every job, and
// the rest for those in its own slots.
type entry struct {
	job      job.Job
	schedule *timetable
	zones    []string // those of the fleet, for which the schedule was made
	slot     fleet.Slot

	// As stored.
	through  time.Time
	queued   []job.Run
	requests []job.RunRequest

	running map[string]*execution // by run id, until the run's end is stored
	reports map[string]job.Run    // changes to running runs that are not yet stored

	idleUntil time.Time // see adoptZones
	heldUntil time.Time // the hold that this node has raised an alert for

	wake  time.Time // its place in the agenda
	index int       // in the agenda, or -1
}

func newEntry(id string) *entry {
	return &entry{slot: fleet.SlotOf(id), running: map[string]*execution{}, reports: map[string]job.Run{}, index: -1}
}

func (e *entry) stopAll(why *interruption) {
	for _, x := range e.running {
		x.stop(why)
	}
}

// forgetReports drops the reports that are stored, and the runs that they end.
func (e *entry) forgetReports(ids []string) {
	for _, id := range ids {
		if !e.reports[id].Status.Open() {
			delete(e.running, id)
		}
		delete(e.reports, id)
	}
}

// next returns the first time that is not yet accounted for. It counts from the
// last such time rather than the present, so a clock that steps back repeats nothing.
func (e *entry) next(all job.Switch) (time.Time, bool) {
	t, ok := e.schedule.next(fleet.Later(e.through, e.job.Since))
	return t, ok && !e.job.Paused && !e.job.Deleted && (!all.Paused || !t.After(all.PausedAt))
}

// A timetable is a schedule that remembers its last answer, which each run asks for three times.
type timetable struct {
	schedule   cron.Schedule
	after, due time.Time
	found      bool
}

func (t *timetable) next(after time.Time) (time.Time, bool) {
	if !t.found || !t.after.Equal(after) {
		t.after = after
		t.due, t.found = t.schedule.Next(after)
	}
	return t.due, t.found
}

// dueTimes sorts out a job's times, from the last one accounted for up to the present.
type dueTimes struct {
	missed  job.Span
	run     []time.Time
	local   []time.Time // in place of run: the times of a job in local time, each of which is due in some zone
	through time.Time

	counted    int
	unfinished bool // there are more times than maxCounted
}

func (e *entry) dueTimes(all job.Switch, now time.Time) dueTimes {
	r := dueTimes{through: fleet.Later(e.job.Accounted(e.through, now), e.idleUntil)}
	for _, stretch := range e.job.Owed {
		schedule, _ := jobs.ScheduleOf(stretch.Timing, e.zones...) // it was checked when it was saved
		r.miss(r.pass(&timetable{schedule: schedule}, stretch.From, stretch.Until))
	}
	if e.job.Paused {
		return r
	}
	r.miss(r.pass(e.schedule, e.job.Since, all.PausedAt))
	if all.Paused {
		return r
	}
	for range r.pass(e.schedule, e.job.Since, all.ResumedAt) {
		r.through = all.ResumedAt.Truncate(time.Second) // past all the times of the pause at once
	}
	if e.job.Local() {
		if r.local = slices.Collect(r.pass(e.schedule, e.job.Since, now)); r.unfinished { // these are not the latest
			r.miss(slices.Values(r.local))
			r.local = nil
		}
		return r
	}
	r.run = e.job.Triage(r.pass(e.schedule, e.job.Since, now), now, &r.missed)
	if r.unfinished && len(r.run) > 0 { // these are not the latest, and are looked at again
		r.run, r.through = nil, r.missed.Last
	}
	return r
}

// pass yields the times after from, up to and including until, and moves through past each.
func (r *dueTimes) pass(schedule *timetable, from, until time.Time) iter.Seq[time.Time] {
	return func(yield func(time.Time) bool) {
		for until.After(r.through) {
			t, ok := schedule.next(fleet.Later(r.through, from))
			if !ok || t.After(until) {
				return
			}
			if r.unfinished = r.counted == maxCounted; r.unfinished {
				return
			}
			if r.through, r.counted = t, r.counted+1; !yield(t) {
				return
			}
		}
	}
}

func (r *dueTimes) miss(times iter.Seq[time.Time]) {
	for t := range times {
		r.missed.Add(t)
	}
}
