package jobs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
)

type versionsCommand struct {
	jobArgument
	cli.Connection
}

func (c *versionsCommand) Run(ctx context.Context) error {
	j, err := findJob(ctx, c.Client(), c.Job)
	if err != nil {
		return err
	}
	versions, err := api.Collect(api.List[api.JobVersion](ctx, c.Client(), api.Path("/jobs", j.ID, "versions"), nil), 0)
	if err != nil {
		return err
	}
	return c.Print(cli.Listing[api.JobVersion]{Items: versions}, func(t *cli.Table) {
		t.Row("VERSION", "EDITED", "BY", "CHANGES")
		for i, v := range versions {
			changes := "created"
			if i+1 < len(versions) {
				changes = changedFields(versions[i+1].Model().Diff(v.Model()))
			}
			t.Row(v.Version, v.EditedAt, v.EditedBy.Name, changes)
		}
	})
}

type diffCommand struct {
	jobArgument
	From int `arg:"" optional:"" help:"The older version; the last but one by default."`
	To   int `arg:"" optional:"" help:"The newer version; the present one by default."`
	cli.Connection
}

func (c *diffCommand) Run(ctx context.Context) error {
	j, err := findJob(ctx, c.Client(), c.Job)
	if err != nil {
		return err
	}
	return printChanges(ctx, c.Connection, j.ID, cmp.Or(c.From, max(j.Version-1, 1)), cmp.Or(c.To, j.Version))
}

func printChanges(ctx context.Context, c cli.Connection, id string, from, to int) error {
	changes, err := api.Get[cli.Listing[job.FieldChange]](ctx, c.Client(), api.Path("/jobs", id, "changes")+fmt.Sprintf("?from=%d&to=%d", from, to))
	if err != nil {
		return err
	}
	return c.Print(changes, func(t *cli.Table) {
		for _, change := range changes.Items {
			t.Row(change.Field)
			_, hunks, _ := strings.Cut(string(diff.Diff("", asLines(change.From), "", asLines(change.To))), "\n@@")
			t.Text("@@" + hunks)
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

type restoreCommand struct {
	jobArgument
	Version int  `arg:"" help:"The version to go back to."`
	DryRun  bool `help:"Show what would change."`
	Yes     bool `short:"y" help:"Restore without asking at a terminal."`
	cli.Connection
}

func (c *restoreCommand) Run(ctx context.Context) error {
	job, err := findJob(ctx, c.Client(), c.Job)
	if err != nil {
		return err
	}
	if c.DryRun || !c.Yes && !c.JSON() && cli.IsTerminal(os.Stdin) {
		if err := printChanges(ctx, c.Connection, job.ID, job.Version, c.Version); err != nil || c.DryRun {
			return err
		}
		if err := cli.Confirm(ctx, "Restore it?"); err != nil {
			return err
		}
	}
	path := api.Path("/jobs", job.ID, "versions", strconv.Itoa(c.Version), "restore")
	return cli.Show(ctx, c.Connection, http.MethodPost, path, api.JobBase{Version: job.Version}, func(t *cli.Table, job api.Job) { describeJobs(t, job) })
}
