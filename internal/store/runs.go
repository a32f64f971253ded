package store

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store/table"
)

// Runs is written only through Writer.SaveProgress, as a backend may link each run to its job's one before.
var Runs = table.Declare(&Tables, table.Layout{Name: "runs", Noun: "runs", Key: []string{"id"}, Expiry: "finished_ns"},
	func(r *job.Run) table.Columns {
		var scheduled time.Time
		if r.Scheduled() {
			scheduled = r.ScheduledAt
		}
		return table.Columns{"id": &r.ID, "job": &r.JobID, "status": &r.Status, "scheduled_ns": scheduled, "finished_ns": &r.FinishedAt}
	})

// A RunQuery selects one page of runs, newest first.
type RunQuery struct {
	JobID  string        // empty for all jobs
	Status job.RunStatus // empty for all
	Before string        // a run's id; empty starts at the newest
	Limit  int
}

// Run also finds a run that is only requested so far. It looks among the requests first, as that is the way in which a run moves.
func (s *Store) Run(ctx context.Context, id string) (job.Run, error) {
	switch request, err := RunRequests.Get(s.Reader(ctx), table.Key{id}, nil); {
	case err != nil:
		return job.Run{}, err
	case request.ID != "" && request.Cancel == "":
		return request.Run(), nil
	}
	return Runs.Get(s.Reader(ctx), table.Key{id}, job.NoSuchRun(id))
}

// PruneRuns forgets the runs that ended before a time. A backend may stop at the first that
// ended too late; the few that began after it and ended sooner then go with it, at a later call.
func (s *Store) PruneRuns(ctx context.Context, before time.Time) error {
	return s.Purge(ctx, Runs.Expired(before, table.Until(func(r *job.Run) bool { return !r.FinishedAt.Before(before) })))
}
