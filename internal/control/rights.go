package control

import (
	"context"
	"errors"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/guard"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
)

// checkSetter refuses to set going a lasting setting for more than one home, unless by could have sent it.
func (c *Control) checkSetter(cmd *command.Command, audience *roaring.Bitmap, by access.Actor, doing string) error {
	if cmd.Trait() != command.Lasting || !(guard.Case{Command: cmd, Audience: audience, Homes: c.registry}).ManyHomes() {
		return nil
	}
	return by.Caller().Need(access.SendSettings, doing+" a lasting setting for more than one home")
}

// checkResumer keeps a command that was held back from going on at the word of someone who could not send it.
func (c *Control) checkResumer(ctx context.Context, id string, by access.Actor, doing string) error {
	if !by.NoSettings {
		return nil
	}
	record, err := c.store.Command(ctx, id)
	if err != nil {
		return err
	}
	if _, err := c.registry.Sync(ctx); err != nil {
		return err
	}
	return c.checkSetter(&record.Command, record.Ledger.Audience(), by, doing)
}

// checkStarter refuses at once a job whose fixed command by could not send, rather than let its runs fail.
func (j *Jobs) checkStarter(ctx context.Context, spec job.JobSpec, by access.Caller) error {
	if spec.Command == nil || by.Has(access.SendSettings) {
		return nil
	}
	submission, err := j.control.prepareNow(ctx, Order{Request: spec.Command.CommandRequest, By: access.Actor{Kind: access.ByJob}})
	switch {
	case fleet.IsRefusal(err):
		return nil // it sends nothing, and its run says why
	case err != nil:
		return err
	}
	return j.control.checkSetter(&submission.Command, submission.Audience, by.Actor(), "saving, resuming or running a job with")
}

// checkCanceler goes by the version that a run has begun with, or else will.
func (j *Jobs) checkCanceler(ctx context.Context, run job.Run, by access.Caller) error {
	jb, err := j.store.Job(ctx, run.JobID)
	switch {
	case errors.Is(err, fleet.ErrNotFound):
		return nil // deleting the job has canceled its runs
	case err != nil:
		return err
	case run.Status == job.RunRunning && run.JobVersion != jb.Version:
		begun, err := j.Version(ctx, jb.ID, run.JobVersion)
		if err != nil {
			return err
		}
		return begun.CheckHandler(by)
	}
	return jb.CheckHandler(by)
}
