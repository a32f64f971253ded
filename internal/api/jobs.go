package api

import (
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/url"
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

func jobPath(id string) string { return "/jobs/" + url.PathEscape(id) }

func pauseOrResume(paused bool) string {
	if paused {
		return "/pause"
	}
	return "/resume"
}

// CreateJob adds a job.
func (c *Client) CreateJob(ctx context.Context, job NewJob) (Job, error) {
	return Call[Job](ctx, c, http.MethodPost, "/jobs", job)
}

// CheckJob says whether the server would take a job: as new, or in place of job id if that is not empty.
func (c *Client) CheckJob(ctx context.Context, id string, job NewJob) error {
	_, err := Call[struct{}](ctx, c, http.MethodPost, "/jobs/check?id="+url.QueryEscape(id), job)
	return err
}

// EditJob saves a job's next version.
func (c *Client) EditJob(ctx context.Context, id string, edit JobEdit) (Job, error) {
	return Call[Job](ctx, c, http.MethodPut, jobPath(id), edit)
}

// DeleteJob removes a job.
func (c *Client) DeleteJob(ctx context.Context, id string) error {
	_, err := Call[struct{}](ctx, c, http.MethodDelete, jobPath(id), nil)
	return err
}

// Jobs yields the jobs of a group, or all if group is empty, in order of group and name.
func (c *Client) Jobs(ctx context.Context, group string) iter.Seq2[Job, error] {
	return List[Job](ctx, c, "/jobs", url.Values{"group": {group}})
}

// SetJobPaused pauses or resumes one job.
func (c *Client) SetJobPaused(ctx context.Context, id string, paused bool) (Job, error) {
	return Call[Job](ctx, c, http.MethodPost, jobPath(id)+pauseOrResume(paused), nil)
}

// FreeJob lets a job that a wrong clock holds up run from now on.
func (c *Client) FreeJob(ctx context.Context, id string) (Job, error) {
	return Call[Job](ctx, c, http.MethodPost, jobPath(id)+"/free", nil)
}

// JobSwitch says whether all jobs are paused.
func (c *Client) JobSwitch(ctx context.Context) (job.JobSwitch, error) {
	return Call[job.JobSwitch](ctx, c, http.MethodGet, "/scheduler", nil)
}

// SetAllJobsPaused turns the switch for all jobs.
func (c *Client) SetAllJobsPaused(ctx context.Context, paused bool) (job.JobSwitch, error) {
	return Call[job.JobSwitch](ctx, c, http.MethodPost, "/scheduler"+pauseOrResume(paused), nil)
}

// JobVersions yields a job's versions, newest first.
func (c *Client) JobVersions(ctx context.Context, id string) iter.Seq2[job.JobVersion, error] {
	return List[job.JobVersion](ctx, c, jobPath(id)+"/versions", nil)
}

// JobChanges compares two versions of a job.
func (c *Client) JobChanges(ctx context.Context, id string, from, to int) ([]job.FieldChange, error) {
	page, err := Call[Page[job.FieldChange]](ctx, c, http.MethodGet, fmt.Sprintf("%s/changes?from=%d&to=%d", jobPath(id), from, to), nil)
	return page.Items, err
}

// RestoreJob makes an earlier version the next. base is the present one.
func (c *Client) RestoreJob(ctx context.Context, id string, base, version int) (Job, error) {
	return Call[Job](ctx, c, http.MethodPost, fmt.Sprintf("%s/versions/%d/restore", jobPath(id), version), JobBase{base})
}
