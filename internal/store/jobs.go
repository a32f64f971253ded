package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
)

// Scheduling is all the state of the scheduler. Core's Changed also hints at
// edits, the switch and run requests.
type Scheduling interface {
	Jobs
	JobFeed
	Runs
	RunHistory
	JobState
	Alerts
	Instances
}

// A StoredJob is a job and how far its runs have come.
type StoredJob struct {
	job.Job
	Through time.Time // the last scheduled time that is accounted for
	LastRun *job.Run  // the newest, without its log, result and commands
}

// A JobQuery selects one page of jobs, in order of group and then name.
type JobQuery struct {
	Group      *string
	AfterGroup string
	AfterName  string // empty starts at the first
	Limit      int
}

// A JobGroup is a group's name and the number of jobs in it.
type JobGroup struct {
	Name string
	Jobs int
}

// Jobs keeps what people say about jobs. Any node may write it.
type Jobs interface {
	// SaveJob stores a job, and keeps its version. It fails with ErrStale unless
	// job.Revision is the stored one, or 0 for a new job, and with a
	// fleet.ErrConflict if the name is taken. Of a deleted job only the runs stay.
	SaveJob(ctx context.Context, job job.Job) error

	Job(ctx context.Context, id string) (StoredJob, error)
	ListJobs(ctx context.Context, query JobQuery) ([]StoredJob, error)
	JobGroups(ctx context.Context) ([]JobGroup, error)
	JobIDs(ctx context.Context) ([]string, error)

	// JobVersions returns a job's versions below before, newest first. A before of 0 starts at the newest.
	JobVersions(ctx context.Context, id string, before, limit int) ([]job.JobVersion, error)

	JobSwitch(ctx context.Context) (job.JobSwitch, error)
	TurnJobSwitch(ctx context.Context, paused bool, by access.Actor, now time.Time) (job.JobSwitch, error)

	// RequestRun keeps a request until the job's owner takes it. A deleted job gets
	// none: a run is refused, and a cancel is dropped, as the deletion cancels every run.
	RequestRun(ctx context.Context, request job.RunRequest) error
}

// JobNews is what has changed since a revision. A job that changes again while
// the news is read may be left for the next.
type JobNews struct {
	Revision fleet.Revision
	Switch   job.JobSwitch
	Jobs     []job.Job        // deleted ones too
	Requests []job.RunRequest // all that wait, however old, in order of id
}

// JobProgress is where an owner takes up a job.
type JobProgress struct {
	Through time.Time
	Open    []job.Run // in order of id
}

// JobFeed tells owners what to run.
type JobFeed interface {
	// JobChanges returns nil, cheaply, if nothing has changed after the revision.
	JobChanges(ctx context.Context, after fleet.Revision) (*JobNews, error)

	// JobProgress returns, by id, the progress of these jobs.
	JobProgress(ctx context.Context, ids []string) (map[string]JobProgress, error)
}

// JobState keeps the values that a job's script saves between runs.
type JobState interface {
	// JobValue returns nil for a key that has none.
	JobValue(ctx context.Context, job, key string) (json.RawMessage, error)

	// SaveJobValue deletes the key if value is nil. It does nothing for a deleted job.
	SaveJobValue(ctx context.Context, lease fleet.Lease, job, key string, value json.RawMessage) error
}
