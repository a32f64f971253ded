package control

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
func (j *Jobs) RunNow(ctx context.Context, id string, params json.RawMessage, by access.Caller) (job.Run, error) {
	jb, err := j.store.Job(ctx, id)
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
	if err := j.checkStarter(ctx, spec, by); err != nil {
		return job.Run{}, err
	}
	request := newRunRequest(id, by.Actor())
	request.Params = params
	return j.request(ctx, request, request.Run(), func(run job.Run) bool { return run.Node != "" })
}

// CancelRun ends a run that is queued or running. What it has sent stays sent.
func (j *Jobs) CancelRun(ctx context.Context, id string, by access.Caller) (job.Run, error) {
	run, err := j.store.Run(ctx, id)
	switch {
	case err != nil, run.Status == job.RunCanceled:
		return run, err
	case !run.Status.Open():
		return run, fleet.Conflictf("the run has already ended, as %s; there is nothing to cancel", run.Status)
	}
	if err := j.checkCanceler(ctx, run, by); err != nil {
		return job.Run{}, err
	}
	request := newRunRequest(run.JobID, by.Actor())
	request.Cancel = id
	return j.request(ctx, request, run, func(run job.Run) bool { return !run.Status.Open() })
}

func newRunRequest(j string, by access.Actor) job.RunRequest {
	return job.RunRequest{ID: uuid.Must(uuid.NewV7()).String(), JobID: j, By: by, At: time.Now().UTC()}
}

// request stores a request, and returns its run once that is answered or patience runs out.
func (j *Jobs) request(ctx context.Context, request job.RunRequest, run job.Run, answered func(job.Run) bool) (job.Run, error) {
	if err := j.store.RequestRun(ctx, request); err != nil {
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
		if latest, err := j.store.Run(ctx, run.ID); err == nil {
			run = latest
		}
	}
	return run, nil
}
