package console

import (
	"context"
	"encoding/base64"
	"net/http"
	"strings"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/control"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (s *server) jobRoutes() {
	route(s, "POST /jobs", http.StatusCreated, "Create a job", s.createJob)
	register(s, operation("POST /jobs/check", http.StatusNoContent, "Check a job without saving it"), s.checkJob)
	route(s, "GET /jobs", http.StatusOK, "List jobs", s.listJobs)
	route(s, "GET /jobs/{id}", http.StatusOK, "Get a job", s.getJob)
	route(s, "PUT /jobs/{id}", http.StatusOK, "Edit a job", s.editJob)
	register(s, operation("DELETE /jobs/{id}", http.StatusNoContent, "Delete a job"), s.deleteJob)
	route(s, "POST /jobs/{id}/pause", http.StatusOK, "Pause a job", s.setJobPaused(true))
	route(s, "POST /jobs/{id}/resume", http.StatusOK, "Resume a job", s.setJobPaused(false))
	route(s, "POST /jobs/{id}/free", http.StatusOK, "Free a job that a wrong clock holds up", s.freeJob)
	route(s, "GET /job-groups", http.StatusOK, "List the groups of jobs", s.listJobGroups)
	route(s, "GET /scheduler", http.StatusOK, "Get the switch for all jobs", s.getJobSwitch)
	route(s, "POST /scheduler/pause", http.StatusOK, "Pause all jobs", s.setAllJobsPaused(true))
	route(s, "POST /scheduler/resume", http.StatusOK, "Resume all jobs", s.setAllJobsPaused(false))
}

func showJob(job store.StoredJob) api.Job {
	shown := api.Job{ID: job.ID, JobVersion: job.JobVersion, CreatedAt: job.CreatedAt, Paused: job.Paused, Slot: fleet.SlotOf(job.ID)}
	now := time.Now()
	if until, held := control.HeldUntil(job.Job, job.Through, now); held {
		shown.HeldUntil = &until
	}
	if next, ok := control.NextTime(job.Timing, now, job.Since, job.Accounted(job.Through, now)); ok && !job.Paused {
		shown.NextRunAt = &next
	}
	if job.LastRun != nil {
		shown.LastRun = new(showRunSummary(*job.LastRun))
	}
	return shown
}

func jobAnswer(job store.StoredJob, err error) (api.Job, error) {
	if err != nil {
		return api.Job{}, err
	}
	return showJob(job), nil
}

func (s *server) createJob(ctx context.Context, in *struct{ Body api.NewJob }) (api.Job, error) {
	return jobAnswer(s.Scheduling.Jobs.Create(ctx, in.Body.JobSpec, in.Body.Paused, caller(ctx)))
}

type jobCheck struct {
	ID   string `query:"id" doc:"The job that the body would replace."`
	Body api.NewJob
}

func (s *server) checkJob(ctx context.Context, in *jobCheck) (*struct{}, error) {
	return nil, s.Scheduling.Jobs.Check(ctx, in.ID, in.Body.JobSpec, in.Body.Paused, caller(ctx))
}

type jobQuery struct {
	Group string `query:"group"`
	Paging
}

func (s *server) listJobs(ctx context.Context, in *jobQuery) (page api.Page[api.Job], err error) {
	query := store.JobQuery{Group: optional(in.Group), Limit: in.Limit + 1}
	if in.Cursor != "" {
		after, err := base64.RawURLEncoding.DecodeString(in.Cursor)
		var found bool
		if query.AfterGroup, query.AfterName, found = strings.Cut(string(after), "/"); err != nil || !found {
			return page, in.badCursor()
		}
	}
	jobs, err := s.Scheduling.Store.ListJobs(ctx, query)
	return keyedPage(in.Paging, jobs, func(job store.StoredJob) string {
		return base64.RawURLEncoding.EncodeToString([]byte(job.Group + "/" + job.Name))
	}, showJob), err
}

func (s *server) getJob(ctx context.Context, in *byID) (api.Job, error) {
	return jobAnswer(s.Scheduling.Store.Job(ctx, in.ID))
}

type jobEdit struct {
	ID   string `path:"id"`
	Body api.JobEdit
}

func (s *server) editJob(ctx context.Context, in *jobEdit) (api.Job, error) {
	return jobAnswer(s.Scheduling.Jobs.Edit(ctx, in.ID, in.Body.Version, in.Body.JobSpec, caller(ctx)))
}

func (s *server) deleteJob(ctx context.Context, in *byID) (*struct{}, error) {
	return nil, s.Scheduling.Jobs.Delete(ctx, in.ID, caller(ctx))
}

func (s *server) setJobPaused(paused bool) func(context.Context, *byID) (api.Job, error) {
	return func(ctx context.Context, in *byID) (api.Job, error) {
		return jobAnswer(s.Scheduling.Jobs.SetPaused(ctx, in.ID, paused, caller(ctx)))
	}
}

func (s *server) freeJob(ctx context.Context, in *byID) (api.Job, error) {
	return jobAnswer(s.Scheduling.Jobs.Free(ctx, in.ID, caller(ctx)))
}

func (s *server) listJobGroups(ctx context.Context, in *Paging) (api.Page[api.JobGroup], error) {
	groups, err := s.Scheduling.Store.JobGroups(ctx)
	if err != nil {
		return api.Page[api.JobGroup]{}, err
	}
	return slicePage(*in, pageOf(groups, "", func(g store.JobGroup) api.JobGroup { return api.JobGroup(g) }).Items)
}

func (s *server) getJobSwitch(ctx context.Context, _ *struct{}) (job.JobSwitch, error) {
	return s.Scheduling.Store.JobSwitch(ctx)
}

func (s *server) setAllJobsPaused(paused bool) func(context.Context, *struct{}) (job.JobSwitch, error) {
	return func(ctx context.Context, _ *struct{}) (job.JobSwitch, error) {
		return s.Scheduling.Jobs.SetAllPaused(ctx, paused, caller(ctx))
	}
}
