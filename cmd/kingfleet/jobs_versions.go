package main

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
)

type jobsVersionsCommand struct {
	jobArgument
	clientFlags
}

func (c *jobsVersionsCommand) Run(ctx context.Context) error {
	j, err := findJob(ctx, c.client(), c.Job)
	if err != nil {
		return err
	}
	versions, err := api.Collect(c.client().JobVersions(ctx, j.ID), 0)
	if err != nil {
		return err
	}
	return c.print(listing[job.JobVersion]{versions}, func(t *table) {
		t.row("VERSION", "EDITED", "BY", "CHANGES")
		for i, v := range versions {
			changes := "created"
			if i+1 < len(versions) {
				changes = changedFields(versions[i+1].Diff(v.JobSpec))
			}
			t.row(v.Version, v.EditedAt, v.EditedBy.Name, changes)
		}
	})
}

type jobsDiffCommand struct {
	jobArgument
	From int `arg:"" optional:"" help:"The older version; the last but one by default."`
	To   int `arg:"" optional:"" help:"The newer version; the present one by default."`
	clientFlags
}

func (c *jobsDiffCommand) Run(ctx context.Context) error {
	j, err := findJob(ctx, c.client(), c.Job)
	if err != nil {
		return err
	}
	changes, err := c.client().JobChanges(ctx, j.ID, cmp.Or(c.From, max(j.Version-1, 1)), cmp.Or(c.To, j.Version))
	if err != nil {
		return err
	}
	return c.print(listing[job.FieldChange]{changes}, func(t *table) {
		for _, change := range changes {
			t.row(change.Field)
			_, hunks, _ := strings.Cut(string(diff.Diff("", asLines(change.From), "", asLines(change.To))), "\n@@")
			t.text("@@" + hunks)
		}
	})
}

// asLines lays a JSON value out so that a change to a part of it touches few lines.
func asLines(value json.RawMessage) []byte {
	var text string
	if len(value) == 0 {
		return nil
	}
	if json.Unmarshal(value, &text) != nil {
		indented, _ := json.MarshalIndent(value, "", "  ") // it came as JSON
		text = string(indented)
	}
	return []byte(strings.TrimSuffix(text, "\n") + "\n")
}

// text writes lines as they are, but indented.
func (t *table) text(lines string) {
	for line := range strings.Lines(lines) {
		t.row("  " + strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
	}
}

type jobsRestoreCommand struct {
	jobArgument
	Version int `arg:"" help:"The version to go back to."`
	clientFlags
}

func (c *jobsRestoreCommand) Run(ctx context.Context) error {
	job, err := findJob(ctx, c.client(), c.Job)
	if err != nil {
		return err
	}
	if job, err = c.client().RestoreJob(ctx, job.ID, job.Version, c.Version); err != nil {
		return err
	}
	return c.print(job, func(t *table) { describeJobs(t, job) })
}
