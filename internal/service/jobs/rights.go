package jobs

import (
	"context"
	"errors"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/service/commands"
)

// checkStarter refuses at once a job whose fixed command by could not send, rather than let its runs fail.
func (s *Service) checkStarter(ctx context.Context, by access.Caller, spec job.Spec) error {
	if spec.Command == nil || by.Has(access.SendSettings) {
		return nil
	}
	submission, err := s.commands.PrepareNow(ctx, anyJob, commands.Order{Request: spec.Command.Request})
	switch {
	case fleet.IsRefusal(err):
		return nil // it sends nothing, and its run says why
	case err != nil:
		return err
	}
	return s.commands.CheckSetter(by, &submission.Command, submission.Audience, "saving, resuming or running a job with")
}

// checkCanceler goes by the version that a run has begun with, or else will.
func (s *Service) checkCanceler(ctx context.Context, by access.Caller, run job.Run) error {
	jb, err := s.store.Job(ctx, run.JobID)
	switch {
	case errors.Is(err, fleet.ErrNotFound):
		return nil // deleting the job has canceled its runs
	case err != nil:
		return err
	case run.Status == job.RunRunning && run.JobVersion != jb.Version.Number:
		begun, err := s.Version(ctx, by, jb.ID, run.JobVersion)
		if err != nil {
			return err
		}
		return begun.CheckHandler(by)
	}
	return jb.CheckHandler(by)
}
