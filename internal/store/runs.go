package store

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
)

// A Step is all that an owner changes about one job at one moment. It is stored whole or not at all.
type Step struct {
	JobID string
	Title string // for alerts
	Lease fleet.Lease

	// From is the job's Through as the owner knows it, and Through the new one.
	// That no two steps can go from the same time is what makes a time run once.
	// Through goes back only for a job that a person has freed.
	From, Through time.Time

	Runs     []RunWrite
	Alerts   []alert.Alert // beside those that the runs cause
	Requests []string      // the ids of those that the step answers
}

// A RunWrite adds a run or changes an open one. One that has ended stays as it is.
type RunWrite struct {
	Run job.Run

	// Command is accepted in the same transaction, and entered in the run. If it
	// is refused, a run that was to end as succeeded fails instead.
	Command *Submission
}

// Runs writes runs. Package jobtx has the rules.
type Runs interface {
	// TakeSteps stores steps, one at most for each job, that were planned from
	// the news of revision seen, along with the alerts that they cause. It
	// returns, by job id, the runs as stored. A step is passed over, and its job
	// left out, if the job or the switch has changed since.
	//
	// It stores nothing and fails with ErrFenced if a lease has ended, or with
	// ErrStale if a step's From is wrong or a request is already answered.
	TakeSteps(ctx context.Context, seen fleet.Revision, steps []Step, now time.Time) (map[string][]job.Run, error)

	// PruneRuns forgets the runs that ended before a time.
	PruneRuns(ctx context.Context, before time.Time) error
}

// A RunQuery selects one page of runs, newest first.
type RunQuery struct {
	JobID  string        // empty for all jobs
	Status job.RunStatus // empty for all but queued
	Before string        // a run's id; empty starts at the newest
	Limit  int
}

// RunHistory reads runs.
type RunHistory interface {
	// Run also finds a run that is only requested so far.
	Run(ctx context.Context, id string) (job.Run, error)
	ListRuns(ctx context.Context, query RunQuery) ([]job.Run, error)
}

// An AlertQuery selects one page of alerts, newest first.
type AlertQuery struct {
	JobID  string // empty for all jobs
	Before string // an alert's id; empty starts at the newest
	Limit  int
}

// Alerts keeps the alerts that TakeSteps raises.
type Alerts interface {
	ListAlerts(ctx context.Context, query AlertQuery) ([]alert.Alert, error)

	// AlertsToPost returns those whose PostAt has come, longest due first.
	AlertsToPost(ctx context.Context, now time.Time, limit int) ([]alert.Alert, error)

	// SavePosting changes nothing else of the alert, which may have grown meanwhile.
	SavePosting(ctx context.Context, lease fleet.Lease, alert string, posting alert.Posting) error

	// PruneAlerts forgets the alerts whose last incident came before a time.
	PruneAlerts(ctx context.Context, before time.Time) error
}

// Instances keeps the services that registered by a REST lease.
type Instances interface {
	// SaveInstance adds or renews one.
	SaveInstance(ctx context.Context, instance job.Instance) error
	DeleteInstance(ctx context.Context, namespace, address string) error

	// Instances returns the unexpired ones of a namespace, or of all if it is
	// empty, in order of namespace and address.
	Instances(ctx context.Context, namespace string, now time.Time) ([]job.Instance, error)
	PruneInstances(ctx context.Context, now time.Time) error
}
