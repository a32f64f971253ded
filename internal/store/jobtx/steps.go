// Package jobtx holds the rules for writing runs, written
// once for every store, as package commandtx does for commands.
package jobtx

import (
	"fmt"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/alerttx"
	"github.com/kingfleet/kingfleet/internal/store/commandtx"
)

// A Head is what a step is checked against.
type Head struct {
	Revision fleet.Revision // the later of the job's and the switch's
	Through  time.Time
}

// A Tx is one write transaction, during which no job changes. Each method takes
// a whole batch, so that a store across a network makes few round trips.
type Tx interface {
	commandtx.Tx

	Heads(jobs []string) (map[string]Head, error)
	SaveThrough(through map[string]time.Time) error

	// StoredRuns leaves out the ids that it does not know.
	StoredRuns(ids []string) (map[string]job.Run, error)
	SaveRuns(runs []job.Run) error

	// DeleteRequests returns how many of them there were.
	DeleteRequests(ids []string) (int, error)
}

// TakeSteps does as store.Runs describes.
func TakeSteps(tx Tx, seen fleet.Revision, steps []store.Step, now time.Time) (map[string][]job.Run, error) {
	steps, err := advance(tx, seen, steps)
	if err != nil {
		return nil, err
	}
	ids := make([]string, 0, len(steps))
	for _, step := range steps {
		for _, write := range step.Runs {
			ids = append(ids, write.Run.ID)
		}
	}
	stored, err := tx.StoredRuns(ids)
	if err != nil {
		return nil, err
	}

	taken := make(map[string][]job.Run, len(steps))
	changed := make([]job.Run, 0, len(ids))
	var incidents []alert.Alert
	for _, step := range steps {
		runs := make([]job.Run, len(step.Runs))
		for i, write := range step.Runs {
			before, known := stored[write.Run.ID]
			if known && !before.Status.Open() {
				runs[i] = before
				continue
			}
			if runs[i], err = send(tx, write, now); err != nil {
				return nil, err
			}
			changed = append(changed, runs[i])
			incidents = append(incidents, job.Incidents(step.Title, before, runs[i], now)...)
		}
		taken[step.JobID], incidents = runs, append(incidents, step.Alerts...)
	}
	if err := tx.SaveRuns(changed); err != nil {
		return nil, err
	}
	return taken, alerttx.Raise(tx, incidents)
}

// advance moves each job on and removes its requests. It returns the steps that are up to date.
func advance(tx Tx, seen fleet.Revision, steps []store.Step) (current []store.Step, err error) {
	jobs, leases := make([]string, len(steps)), make([]fleet.Lease, len(steps))
	for i, step := range steps {
		jobs[i], leases[i] = step.JobID, step.Lease
	}
	if err := tx.CheckLeases(leases); err != nil {
		return nil, err
	}
	heads, err := tx.Heads(jobs)
	if err != nil {
		return nil, err
	}

	current = make([]store.Step, 0, len(steps))
	through := make(map[string]time.Time, len(steps))
	var requests []string
	for _, step := range steps {
		head, known := heads[step.JobID]
		switch {
		case !known || !head.Through.Equal(step.From):
			return nil, fmt.Errorf("job %s: %w", step.JobID, store.ErrStale)
		case head.Revision > seen:
			continue
		case !step.Through.Equal(step.From):
			through[step.JobID] = step.Through
		}
		current = append(current, step)
		requests = append(requests, step.Requests...)
	}
	if len(requests) > 0 {
		deleted, err := tx.DeleteRequests(requests)
		if err != nil {
			return nil, err
		}
		if deleted != len(requests) {
			return nil, fmt.Errorf("run requests: %w", store.ErrStale)
		}
	}
	return current, tx.SaveThrough(through)
}

// send accepts the write's command, if it has one, and returns the run to store.
func send(tx Tx, write store.RunWrite, now time.Time) (job.Run, error) {
	run := write.Run
	if write.Command == nil {
		return run, nil
	}
	record, err := commandtx.Accept(tx, *write.Command)
	switch {
	case err == nil:
		run.Commands = []job.SentCommand{new(job.KeptLists).Sent(record)}
		if !run.Status.Open() {
			run = run.End(run.Status, run.Error, run.FinishedAt) // it may have reached nobody
		}
	case !fleet.IsRefusal(err):
		return run, err
	case !run.Status.Open():
		run = run.End(job.RunFailed, err.Error(), now)
	}
	return run, nil
}
