package console

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (s *server) runRoutes() {
	route(s, "POST /jobs/{id}/run", http.StatusAccepted, "Run a job now", s.runJob)
	route(s, "GET /jobs/{id}/runs", http.StatusOK, "List a job's runs", s.listJobRuns)
	route(s, "GET /runs", http.StatusOK, "List the runs of all jobs", s.listRuns)
	route(s, "GET /runs/{id}", http.StatusOK, "Get a run", s.getRun)
	route(s, "POST /runs/{id}/cancel", http.StatusAccepted, "Cancel a run", s.cancelRun)
	route(s, "POST /scripts/test", http.StatusOK, "Test a script", s.testScript)
	route(s, "GET /alerts", http.StatusOK, "List alerts", s.listAlerts)
}

func showRunSummary(r job.Run) api.RunSummary {
	shown := api.RunSummary{
		ID: r.ID, JobID: r.JobID, JobVersion: r.JobVersion, Status: r.Status,
		ScheduledAt: r.ScheduledAt, StartedAt: optional(r.StartedAt), FinishedAt: optional(r.FinishedAt),
		Node: r.Node, Attempts: r.Attempts, Error: r.Error, RequestedBy: optional(r.RequestedBy),
		MissedCount: r.MissedCount, MissedUntil: optional(r.MissedUntil),
	}
	if shown.StartedAt != nil && shown.FinishedAt != nil {
		shown.Duration = new(durationOf(r))
	}
	return shown
}

func durationOf(r job.Run) fleet.Duration {
	return fleet.Duration(r.FinishedAt.Sub(r.StartedAt).Round(time.Millisecond))
}

func showRunOutput(r job.Run) api.RunOutput {
	return api.RunOutput{Result: r.Result, Log: r.Log, Commands: append([]job.SentCommand{}, r.Commands...)}
}

func showRun(r job.Run) api.Run {
	return api.Run{RunSummary: showRunSummary(r), Params: r.Params, RunOutput: showRunOutput(r)}
}

func runAnswer(run job.Run, err error) (api.Run, error) { return showRun(run), err }

type runOrder struct {
	ID   string `path:"id"`
	Body *api.RunParams
}

func (s *server) runJob(ctx context.Context, in *runOrder) (api.Run, error) {
	if in.Body == nil {
		in.Body = &api.RunParams{}
	}
	return runAnswer(s.Scheduling.Jobs.RunNow(ctx, in.ID, in.Body.Params, caller(ctx)))
}

// RunFilter is exported because huma fills only exported embedded types.
type RunFilter struct {
	Status job.RunStatus `query:"status" doc:"Queued runs are listed only when asked for."`
	Paging
}

type jobRunQuery struct {
	ID string `path:"id"`
	RunFilter
}

func (s *server) listJobRuns(ctx context.Context, in *jobRunQuery) (api.Page[api.Run], error) {
	if _, err := s.Scheduling.Store.Job(ctx, in.ID); err != nil {
		return api.Page[api.Run]{}, err
	}
	return s.runsOf(ctx, in.ID, in.RunFilter)
}

func (s *server) listRuns(ctx context.Context, in *RunFilter) (api.Page[api.Run], error) {
	return s.runsOf(ctx, "", *in)
}

func (s *server) runsOf(ctx context.Context, j string, f RunFilter) (page api.Page[api.Run], err error) {
	if f.Status != "" && !slices.Contains(job.RunStatuses, f.Status) {
		return page, fleet.Invalidf("status is %.40q; use one of %v", f.Status, job.RunStatuses)
	}
	if err := f.checkIDCursor(); err != nil {
		return page, err
	}
	runs, err := s.Scheduling.Store.ListRuns(ctx, store.RunQuery{JobID: j, Status: f.Status, Before: f.Cursor, Limit: f.Limit + 1})
	return keyedPage(f.Paging, runs, func(r job.Run) string { return r.ID }, showRun), err
}

func (p Paging) checkIDCursor() error {
	if p.Cursor != "" && uuid.Validate(p.Cursor) != nil {
		return p.badCursor()
	}
	return nil
}

func (s *server) getRun(ctx context.Context, in *byID) (api.Run, error) {
	return runAnswer(s.Scheduling.Store.Run(ctx, in.ID))
}

func (s *server) cancelRun(ctx context.Context, in *byID) (api.Run, error) {
	return runAnswer(s.Scheduling.Jobs.CancelRun(ctx, in.ID, caller(ctx)))
}

// testScript answers 200 even for a script that fails: the failure is the answer.
func (s *server) testScript(ctx context.Context, in *struct{ Body api.ScriptTest }) (api.ScriptTrial, error) {
	test := in.Body
	spec := job.JobSpec{Name: "test", Script: test.Script, Params: test.Params, Timeout: test.Timeout}.WithDefaults()
	if strings.TrimSpace(test.Script) == "" {
		return api.ScriptTrial{}, fleet.Invalidf("script is empty; give the body of a Go function")
	}
	if err := spec.Validate(time.Now()); err != nil {
		return api.ScriptTrial{}, err
	}
	if test.JobID != "" {
		if _, err := s.Scheduling.Store.Job(ctx, test.JobID); err != nil {
			return api.ScriptTrial{}, err
		}
	}
	run := s.Scheduling.Scripts.TestScript(ctx, spec, test.JobID)
	return api.ScriptTrial{Status: run.Status, Error: run.Error, Duration: durationOf(run), RunOutput: showRunOutput(run)}, nil
}

type alertQuery struct {
	JobID string `query:"job_id"`
	Paging
}

func (s *server) listAlerts(ctx context.Context, in *alertQuery) (page api.Page[alert.Alert], err error) {
	if err := in.checkIDCursor(); err != nil {
		return page, err
	}
	alerts, err := s.Scheduling.Store.ListAlerts(ctx, store.AlertQuery{JobID: in.JobID, Before: in.Cursor, Limit: in.Limit + 1})
	return keyedPage(in.Paging, alerts, func(a alert.Alert) string { return a.ID }, asIs), err
}
