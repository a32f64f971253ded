package api

import (
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
)

// A NewJob is a job to create.
type NewJob struct {
	job.JobSpec
	Paused bool `json:"paused,omitempty"`
}

// A JobEdit is the whole of a job's next version.
type JobEdit struct {
	Version int `json:"version" doc:"The version that the edit is based on."`
	job.JobSpec
}

// A JobBase says which version a restore is based on.
type JobBase struct {
	Version int `json:"version" doc:"The job's present version."`
}

// A Job is the present version of a job, and how it stands.
type Job struct {
	ID string `json:"id"`
	job.JobVersion
	CreatedAt time.Time   `json:"created_at"`
	Paused    bool        `json:"paused"`
	Slot      fleet.Slot  `json:"slot"`
	NextRunAt *time.Time  `json:"next_run_at" doc:"Null if the job is paused, or has no time left."`
	HeldUntil *time.Time  `json:"held_until,omitempty" doc:"Set if a clock that was ahead has used up the job's times, up to this one."`
	LastRun   *RunSummary `json:"last_run,omitempty" doc:"Left out until the job has a run."`
}

// A JobGroup is a group and the number of its jobs.
type JobGroup struct {
	Name string `json:"name"`
	Jobs int    `json:"jobs"`
}
