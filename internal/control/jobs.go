package control

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
)

type jobStore interface {
	store.Jobs
	Run(ctx context.Context, id string) (job.Run, error)
}

// An ActionChecker checks the parts of a job that only the scheduler understands.
// What is wrong with them is a fleet.Refusal.
type ActionChecker interface {
	CheckScript(ctx context.Context, source string) error
	CheckCall(call job.JobCall) error
}

// Jobs is the door for changes to jobs. It works on any node: a job's owner
// hears of each change through the store.
type Jobs struct {
	control *Control
	store   jobStore
	checker ActionChecker
}

// Jobs returns the door for changes to the jobs in a store.
func (c *Control) Jobs(store jobStore, checker ActionChecker) *Jobs {
	return &Jobs{control: c, store: store, checker: checker}
}

// Create adds a job, which is due from now on unless it is paused.
func (j *Jobs) Create(ctx context.Context, spec job.JobSpec, paused bool, by access.Caller) (store.StoredJob, error) {
	spec = spec.WithDefaults()
	if err := j.checkSave(ctx, job.Job{Paused: paused}, spec, by); err != nil {
		return store.StoredJob{}, err
	}
	now := time.Now().UTC()
	job := job.Job{
		ID:         uuid.Must(uuid.NewV7()).String(),
		JobVersion: job.JobVersion{Version: 1, JobSpec: spec, EditedAt: now, EditedBy: by.Actor()},
		CreatedAt:  now,
		Paused:     paused,
		Since:      now,
	}
	store.AuditOf(ctx).Note("job", job.ID)
	return store.StoredJob{Job: job}, j.store.SaveJob(ctx, job)
}

// Check says what an Edit of job id would refuse in a spec, or Create if id is
// empty, apart from a name that is taken.
func (j *Jobs) Check(ctx context.Context, id string, spec job.JobSpec, paused bool, by access.Caller) (err error) {
	var old store.StoredJob
	if id != "" {
		if old, err = j.store.Job(ctx, id); err != nil {
			return err
		}
	}
	old.Paused = paused
	return j.checkSave(ctx, old.Job, spec.WithDefaults(), by)
}

// checkSave refuses a faulty spec, and one that by may not put in the place of old.
func (j *Jobs) checkSave(ctx context.Context, old job.Job, spec job.JobSpec, by access.Caller) error {
	if err := cmp.Or(old.CheckHandler(by), old.CheckEditor(by), spec.CheckEditor(by)); err != nil {
		return err
	}
	if err := j.check(ctx, old.JobSpec, spec, old.Paused); err != nil || !makesVersion(old, spec, by) {
		return err
	}
	return j.checkStarter(ctx, spec, by)
}

func makesVersion(old job.Job, spec job.JobSpec, by access.Caller) bool {
	return old.GainsRightFrom(by.Actor()) || len(old.Diff(spec)) > 0
}

// Edit makes spec the job's next version, unless it changes nothing. base is
// the version that the editor saw.
func (j *Jobs) Edit(ctx context.Context, id string, base int, spec job.JobSpec, by access.Caller) (store.StoredJob, error) {
	spec = spec.WithDefaults()
	return j.change(ctx, id, by, func(jb *job.Job) error {
		if err := jb.CheckBase(base); err != nil {
			return err
		}
		if err := j.checkSave(ctx, *jb, spec, by); err != nil {
			return err
		}
		if makesVersion(*jb, spec, by) {
			jb.ResumedBy = access.Actor{}
			jb.JobVersion = job.JobVersion{Version: jb.Version + 1, JobSpec: spec, EditedAt: time.Now().UTC(), EditedBy: by.Actor()}
		}
		return nil
	})
}

// Version returns one version of a job.
func (j *Jobs) Version(ctx context.Context, id string, version int) (job.JobVersion, error) {
	found, err := j.store.JobVersions(ctx, id, version+1, 1)
	if err != nil {
		return job.JobVersion{}, err
	}
	if len(found) == 0 || found[0].Version != version {
		return job.JobVersion{}, job.NoSuchJobVersion(version)
	}
	return found[0], nil
}

// Restore is an Edit back to an earlier version.
func (j *Jobs) Restore(ctx context.Context, id string, base, version int, by access.Caller) (store.StoredJob, error) {
	earlier, err := j.Version(ctx, id, version)
	if err != nil {
		return store.StoredJob{}, err
	}
	return j.Edit(ctx, id, base, earlier.JobSpec, by)
}

// SetPaused pauses or resumes a job. A run that is going goes on.
func (j *Jobs) SetPaused(ctx context.Context, id string, paused bool, by access.Caller) (store.StoredJob, error) {
	return j.change(ctx, id, by, func(job *job.Job) error {
		if job.Paused && !paused {
			if err := j.checkStarter(ctx, job.JobSpec, by); err != nil {
				return err
			}
			job.ResumedBy = by.Actor()
		}
		job.Paused = paused
		return nil
	})
}

// SetAllPaused turns the switch for all jobs. Each keeps its own pause as well.
func (j *Jobs) SetAllPaused(ctx context.Context, paused bool, by access.Caller) (job.JobSwitch, error) {
	return j.store.TurnJobSwitch(ctx, paused, by.Actor(), time.Now())
}

// Delete removes a job, and so cancels its open runs.
func (j *Jobs) Delete(ctx context.Context, id string, by access.Caller) error {
	_, err := j.change(ctx, id, by, func(jb *job.Job) error {
		if err := jb.CheckEditor(by); err != nil {
			return err
		}
		jb.Deleted = true
		jb.JobSpec = job.JobSpec{Name: jb.Name, Group: jb.Group}
		return nil
	})
	return err
}

// change applies an edit to the stored job, and again if another writer came between.
func (j *Jobs) change(ctx context.Context, id string, by access.Caller, edit func(*job.Job) error) (store.StoredJob, error) {
	for {
		before, err := j.store.Job(ctx, id)
		if err != nil {
			return before, err
		}
		if err := before.CheckHandler(by); err != nil {
			return before, err
		}
		store.AuditOf(ctx).Note("title", before.Title())
		after := before
		if err := edit(&after.Job); err != nil {
			return before, err
		}
		if after.Paused != before.Paused || rescheduled(before.JobSpec, after.JobSpec) {
			after.Since = time.Now().UTC()
			if after.Owed, err = j.owed(ctx, before, after.Since); err != nil {
				return before, err
			}
		}
		if err := j.store.SaveJob(ctx, after.Job); !errors.Is(err, store.ErrStale) {
			return after, err
		}
	}
}

// owed returns the stretches of a job, the one that ends now included, that hold
// a time without a run. There is one only while the job's owner is away or behind.
func (j *Jobs) owed(ctx context.Context, jb store.StoredJob, now time.Time) ([]job.Stretch, error) {
	all, err := j.store.JobSwitch(ctx)
	if err != nil {
		return nil, err
	}
	if all.Paused {
		now = all.PausedAt
	}
	stretches := slices.Clone(jb.Owed)
	if !jb.Paused {
		stretches = append(stretches, job.Stretch{Timing: jb.Timing, From: jb.Since, Until: now})
	}
	return slices.DeleteFunc(stretches, func(s job.Stretch) bool {
		next, ok := NextTime(s.Timing, s.From, jb.Through)
		return !ok || next.After(s.Until)
	}), nil
}
