package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/format/jobfile"
)

type jobsApplyCommand struct {
	Files    []string `arg:"" name:"file" help:"YAML files; - reads standard input."`
	DryRun   bool     `help:"Check the files and show what would change."`
	CheckAll bool     `help:"Check the unchanged jobs too, as after an upgrade."`
	clientFlags
}

// An application is what one job of a file means for the server.
type application struct {
	Job     string            `json:"job"`
	ID      string            `json:"id,omitempty"`
	Action  string            `json:"action"` // create, update or keep
	Changes []job.FieldChange `json:"changes,omitempty"`

	place  string // file and line
	wanted api.NewJob
	stored api.Job
}

// Run has the server check every job before it saves the first.
func (c *jobsApplyCommand) Run(ctx context.Context) error {
	client := c.client()
	plan, err := c.plan(ctx, client)
	if err != nil {
		return err
	}
	var faults []error
	for _, a := range plan {
		if a.Action == "keep" && !c.CheckAll {
			continue
		}
		if err := client.CheckJob(ctx, a.ID, a.wanted); api.Transient(err) {
			return err
		} else if err != nil {
			faults = append(faults, a.fault(err))
		}
	}
	if len(faults) > 0 {
		return fmt.Errorf("nothing was changed:\n%w", errors.Join(faults...))
	}
	if c.DryRun {
		notef("This is a dry run; nothing was changed.")
	} else {
		for _, a := range plan {
			if err := a.carryOut(ctx, client); err != nil {
				return fmt.Errorf("%w\nthe jobs before it were saved; apply again for the rest", a.fault(err))
			}
		}
	}
	return c.print(listing[*application]{plan}, func(t *table) {
		t.row("JOB", "ACTION", "CHANGES")
		for _, a := range plan {
			t.row(a.Job, a.Action, changedFields(a.Changes))
		}
	})
}

func (c *jobsApplyCommand) plan(ctx context.Context, client *api.Client) (plan []*application, err error) {
	stored := map[string]api.Job{}
	for job, err := range client.Jobs(ctx, "") {
		if err != nil {
			return nil, err
		}
		stored[job.Title()] = job
	}
	places := map[string]string{}
	for _, path := range c.Files {
		jobs, err := readFileOrStdin(path, jobfile.Read)
		if err != nil {
			return nil, err
		}
		for _, job := range jobs {
			job.JobSpec = job.WithDefaults()
			a := newApplication(job, stored[job.Title()])
			a.place = fmt.Sprintf("%s, line %d", path, job.Line)
			if first, repeated := places[a.Job]; repeated {
				return nil, a.fault(fmt.Errorf("it is also at %s; keep one", first))
			}
			plan, places[a.Job] = append(plan, a), a.place
		}
	}
	return plan, checkLookalikes(plan, stored)
}

// checkLookalikes refuses a new job whose title is another's, retyped. Both would run.
func checkLookalikes(plan []*application, stored map[string]api.Job) error {
	plain := func(title string) string {
		return strings.ReplaceAll(strings.ToLower(norm.NFKC.String(title))+"/", "./", "/")
	}
	titles := map[string]string{}
	for title := range stored {
		titles[plain(title)] = title
	}
	for _, a := range plan {
		if other, taken := titles[plain(a.Job)]; taken && a.Action == "create" {
			return a.fault(fmt.Errorf("it would be a second job beside %q; spell it the same way, or choose a name that differs more", other))
		}
		titles[plain(a.Job)] = a.Job
	}
	return nil
}

func newApplication(j jobfile.Job, stored api.Job) *application {
	a := &application{
		Job: j.Title(), ID: stored.ID, Action: "create",
		wanted: api.NewJob{JobSpec: j.JobSpec, Paused: stored.Paused}, stored: stored,
	}
	if j.Paused != nil {
		a.wanted.Paused = *j.Paused
	}
	if stored.ID == "" {
		return a
	}
	a.Action, a.Changes = "keep", stored.Diff(j.JobSpec)
	if a.wanted.Paused != stored.Paused {
		a.Changes = append(a.Changes, job.FieldChange{Field: "paused", From: fmt.Append(nil, stored.Paused), To: fmt.Append(nil, a.wanted.Paused)})
	}
	if len(a.Changes) > 0 {
		a.Action = "update"
	}
	return a
}

func (a *application) fault(err error) error {
	return fmt.Errorf("%s: job %q: %w", a.place, a.Job, err)
}

// carryOut pauses before an edit and resumes after it, so that neither the old
// nor the new version runs against the file's wish.
func (a *application) carryOut(ctx context.Context, client *api.Client) (err error) {
	switch a.Action {
	case "keep":
		return nil
	case "create":
		created, err := client.CreateJob(ctx, a.wanted)
		a.ID = created.ID
		return err
	}
	if a.wanted.Paused && !a.stored.Paused {
		_, err = client.SetJobPaused(ctx, a.ID, true)
	}
	if err == nil {
		_, err = client.EditJob(ctx, a.ID, api.JobEdit{Version: a.stored.Version, JobSpec: a.wanted.JobSpec})
	}
	if err == nil && !a.wanted.Paused && a.stored.Paused {
		_, err = client.SetJobPaused(ctx, a.ID, false)
	}
	return err
}

func changedFields(changes []job.FieldChange) string {
	fields := make([]string, len(changes))
	for i, change := range changes {
		fields[i] = change.Field
	}
	return strings.Join(fields, ", ")
}

func readFileOrStdin[T any](path string, read func(io.Reader) (T, error)) (content T, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return content, err
		}
		defer file.Close()
	}
	if content, err = read(file); err != nil {
		return content, fmt.Errorf("%s: %w", path, err)
	}
	return content, nil
}

type jobsExportCommand struct {
	Job   string `arg:"" optional:"" help:"Only this job, as NAME, GROUP/NAME or its id."`
	Group string `help:"Only the jobs of this group."`
	clientFlags
}

func (c *jobsExportCommand) Run(ctx context.Context) error {
	id, err := findJobID(ctx, c.client(), c.Job)
	if err != nil {
		return err
	}
	jobs := []jobfile.Job{}
	for job, err := range c.client().Jobs(ctx, c.Group) {
		if err != nil {
			return err
		}
		exported := jobfile.Job{JobSpec: job.JobSpec}
		if job.Paused {
			exported.Paused = new(true)
		}
		if id == "" || id == job.ID {
			jobs = append(jobs, exported)
		}
	}
	if c.Output == "json" {
		return printJSON(jobs)
	}
	return jobfile.Write(os.Stdout, jobs)
}
