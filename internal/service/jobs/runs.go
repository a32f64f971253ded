package jobs

import (
	"context"
	"encoding/json"
	"time"

	"github.com/google/uuid"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
)

const (
	// ownerPatience is how long a request waits to see what the job's owner makes of it.
	ownerPatience = 2 * time.Second
	ownerPoll     = 10 * time.Millisecond
)

// RunNow asks for one run, even of a paused job. The job's overlap policy
// applies. If the owner is away, the run is returned as queued and starts later.
func (s *Service) RunNow(ctx context.Context, by access.Caller, id string, params json.RawMessage) (job.Run, error) {
	if err := MayEdit.Check(by); err != nil {
		return job.Run{}, err
	}
	jb, err := s.store.Job(ctx, id)
	if err != nil {
		return job.Run{}, err
	}
	if err := jb.CheckHandler(by); err != nil {
		return job.Run{}, err
	}
	spec, err := jb.WithParams(params)
	if err != nil {
		return job.Run{}, err
	}
	if err := spec.Validate(time.Now()); err != nil {
		return job.Run{}, err
	}
	if err := s.checkStarter(ctx, by, spec); err != nil {
		return job.Run{}, err
	}
	request := NewRunRequest(id, by.Actor())
	request.Params = params
	return s.request(ctx, request, request.Run(), func(run job.Run) bool { return run.Node != "" })
}

// CancelRun ends a run that is queued or running. What it has sent stays sent.
func (s *Service) CancelRun(ctx context.Context, by access.Caller, id string) (job.Run, error) {
	if err := MayEdit.Check(by); err != nil {
		return job.Run{}, err
	}
	run, err := s.store.Run(ctx, id)
	switch {
	case err != nil, run.Status == job.RunCanceled:
		return run, err
	case !run.Status.Open():
		return run, fleet.Conflictf("the run has already ended, as %s; there is nothing to cancel", run.Status)
	}
	if err := s.checkCanceler(ctx, by, run); err != nil {
		return job.Run{}, err
	}
	request := NewRunRequest(run.JobID, by.Actor())
	request.Cancel = id
	return s.request(ctx, request, run, func(run job.Run) bool { return !run.Status.Open() })
}

// NewRunRequest asks for a run of a job, unless its Cancel is then set.
func NewRunRequest(jobID string, by access.Actor) job.RunRequest {
	return job.RunRequest{ID: uuid.Must(uuid.NewV7()).String(), JobID: jobID, By: by, At: time.Now().UTC()}
}

// request stores a request, and returns its run once that is answered or patience runs out.
func (s *Service) request(ctx context.Context, request job.RunRequest, run job.Run, answered func(job.Run) bool) (job.Run, error) {
	if err := s.store.RequestRun(ctx, request); err != nil {
		return job.Run{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, ownerPatience)
	defer cancel()
	for tick := time.Tick(ownerPoll); !answered(run); {
		select {
		case <-tick:
		case <-ctx.Done():
			return run, nil
		}
		// The request is stored, so a failure to read is no failure of the request.
		if latest, err := s.store.Run(ctx, run.ID); err == nil {
			run = latest
		}
	}
	return run, nil
}
