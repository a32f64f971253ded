package main

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/kingfleet/kingfleet/internal/api"
)

type jobsCommands struct {
	List     jobsListCommand     `cmd:"" help:"List jobs, with their next and last runs."`
	Apply    jobsApplyCommand    `cmd:"" help:"Create and update jobs from YAML files."`
	Export   jobsExportCommand   `cmd:"" help:"Print jobs as YAML."`
	Test     jobsTestCommand     `cmd:"" help:"Run a script so that it changes nothing."`
	Run      jobsRunCommand      `cmd:"" help:"Run a job now."`
	Runs     jobsRunsCommand     `cmd:"" help:"List runs, newest first."`
	Log      jobsLogCommand      `cmd:"" help:"Show a run with its log, result and commands."`
	Cancel   jobsCancelCommand   `cmd:"" help:"Cancel a run."`
	Pause    jobsPauseCommand    `cmd:"" help:"Pause a job, or all of them."`
	Resume   jobsResumeCommand   `cmd:"" help:"Resume a job, or undo pause --all."`
	Free     jobsFreeCommand     `cmd:"" help:"Let a job that a wrong clock holds up run again, or all such jobs."`
	Versions jobsVersionsCommand `cmd:"" help:"List a job's versions."`
	Diff     jobsDiffCommand     `cmd:"" help:"Compare two versions of a job."`
	Restore  jobsRestoreCommand  `cmd:"" help:"Make an earlier version of a job its next."`
	Delete   jobsDeleteCommand   `cmd:"" help:"Delete a job, with its versions and state."`
}

type jobArgument struct {
	Job string `arg:"" help:"The job, as NAME, GROUP/NAME or its id."`
}

// findJob takes a bare name for a job in a group if no other job has that name.
func findJob(ctx context.Context, client *api.Client, name string) (api.Job, error) {
	name = norm.NFC.String(name)
	var namesakes []api.Job
	var titles []string
	for job, err := range client.Jobs(ctx, "") {
		if err != nil || job.ID == name || job.Title() == name {
			return job, err
		}
		if job.Name == name {
			namesakes, titles = append(namesakes, job), append(titles, job.Title())
		}
	}
	switch len(namesakes) {
	case 0:
		return api.Job{}, fmt.Errorf("there is no job %q; see kingfleet jobs list", name)
	case 1:
		return namesakes[0], nil
	}
	return api.Job{}, usagef("several jobs are named %q; choose one of %s", name, strings.Join(titles, ", "))
}

// findJobID is findJob for a filter, where an empty name means all jobs.
func findJobID(ctx context.Context, client *api.Client, name string) (string, error) {
	if name == "" {
		return "", nil
	}
	job, err := findJob(ctx, client, name)
	return job.ID, err
}

type jobsListCommand struct {
	Group string `help:"Only the jobs of this group."`
	Limit uint   `default:"100" help:"The most to list; 0 for all."`
	clientFlags
}

func (c *jobsListCommand) Run(ctx context.Context) error {
	jobs, err := firstOf(c.client().Jobs(ctx, c.Group), c.Limit)
	if err != nil {
		return err
	}
	if err := noteIfAllPaused(ctx, c.client()); err != nil {
		return err
	}
	return c.print(listing[api.Job]{jobs}, func(t *table) { describeJobs(t, jobs...) })
}

func noteIfAllPaused(ctx context.Context, client *api.Client) error {
	all, err := client.JobSwitch(ctx)
	if all.Paused {
		notef("All jobs were paused by %s at %s; kingfleet jobs resume --all lets them run.", all.By.Name, timestamp(all.PausedAt))
	}
	return err
}

func describeJobs(t *table, jobs ...api.Job) {
	t.row("JOB", "VERSION", "CRON", "ZONE", "NEXT RUN", "LAST RUN")
	for _, job := range jobs {
		next, last := "none", ""
		if job.Paused {
			next = "paused"
		} else if job.HeldUntil != nil {
			next = "held until " + timestamp(*job.HeldUntil)
		} else if job.NextRunAt != nil {
			next = timestamp(*job.NextRunAt)
		}
		if job.LastRun != nil {
			last = fmt.Sprintf("%s %s", timestamp(job.LastRun.ScheduledAt), job.LastRun.Status)
		}
		t.row(job.Title(), job.Version, job.Cron, job.Zone, next, last)
	}
}

type pauseFlags struct {
	Job string `arg:"" optional:"" help:"The job, as NAME, GROUP/NAME or its id."`
	All bool   `help:"Turn the one switch for all jobs."`
	clientFlags
}

type (
	jobsPauseCommand  struct{ pauseFlags }
	jobsResumeCommand struct{ pauseFlags }
)

func (c *jobsPauseCommand) Run(ctx context.Context) error  { return c.setPaused(ctx, true) }
func (c *jobsResumeCommand) Run(ctx context.Context) error { return c.setPaused(ctx, false) }

func (f *pauseFlags) setPaused(ctx context.Context, paused bool) error {
	client := f.client()
	if f.All == (f.Job != "") {
		return usagef("name one job, or give --all")
	}
	if f.All {
		all, err := client.SetAllJobsPaused(ctx, paused)
		if err != nil {
			return err
		}
		return f.print(all, func(t *table) { t.row("All jobs paused", all.Paused) })
	}
	job, err := findJob(ctx, client, f.Job)
	if err != nil {
		return err
	}
	if job, err = client.SetJobPaused(ctx, job.ID, paused); err != nil {
		return err
	}
	if err := noteIfAllPaused(ctx, client); err != nil {
		return err
	}
	return f.print(job, func(t *table) { describeJobs(t, job) })
}

type jobsFreeCommand struct {
	Job string `arg:"" optional:"" help:"The job, as NAME, GROUP/NAME or its id."`
	All bool   `help:"Free every job that is held up."`
	clientFlags
}

func (c *jobsFreeCommand) Run(ctx context.Context) error {
	if c.All == (c.Job != "") {
		return usagef("name one job, or give --all")
	}
	client := c.client()
	id, err := findJobID(ctx, client, c.Job)
	if err != nil {
		return err
	}
	var freed []api.Job
	for job, err := range client.Jobs(ctx, "") {
		if err == nil && (job.ID == id || c.All && job.HeldUntil != nil) {
			job, err = client.FreeJob(ctx, job.ID)
			freed = append(freed, job)
		}
		if err != nil {
			return err
		}
	}
	return c.print(listing[api.Job]{freed}, func(t *table) { describeJobs(t, freed...) })
}

type jobsDeleteCommand struct {
	jobArgument
	clientFlags
}

func (c *jobsDeleteCommand) Run(ctx context.Context) error {
	job, err := findJob(ctx, c.client(), c.Job)
	if err != nil {
		return err
	}
	if err := c.client().DeleteJob(ctx, job.ID); err != nil {
		return err
	}
	return c.print(job, func(t *table) { t.row("Deleted", job.Title()) })
}
