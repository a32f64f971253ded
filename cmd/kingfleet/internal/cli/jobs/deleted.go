package jobs

import (
	"context"
	"fmt"
	"iter"
	"net/http"

	"golang.org/x/text/unicode/norm"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/internal/api"
)

type deleteCommand struct {
	jobArgument
	Yes bool `short:"y" help:"Delete without asking."`
	cli.Connection
}

func (c *deleteCommand) Run(ctx context.Context) error {
	job, err := findJob(ctx, c.Client(), c.Job)
	if err != nil {
		return err
	}
	if !c.Yes {
		if err := cli.Confirm(ctx, "Delete "+cli.Escape(job.Title())+" and cancel its runs?"); err != nil {
			return err
		}
	}
	if err := c.Client().IfMatch(job.Versioned).Delete(ctx, api.Path("/jobs", job.ID)); err != nil {
		return err
	}
	cli.Notef("For as long as runs are kept, kingfleet jobs undelete %s brings it back.", job.ID)
	return c.Print(job, func(t *cli.Table) { t.Row("Deleted", job.Title()) })
}

func listDeleted(ctx context.Context, client *api.Client) iter.Seq2[api.DeletedJob, error] {
	return api.List[api.DeletedJob](ctx, client, "/deleted-jobs", nil)
}

type deletedCommand struct{ cli.Connection }

func (c *deletedCommand) Run(ctx context.Context) error {
	return cli.List(c.OutputFlag, listDeleted(ctx, c.Client()), 0, []any{"ID", "JOB", "DELETED", "BY"}, func(t *cli.Table, job api.DeletedJob) {
		t.Row(job.ID, job.Title(), job.DeletedAt, job.DeletedBy.Name)
	})
}

type undeleteCommand struct {
	jobArgument
	Name string `help:"A new name, if another job has taken the old one."`
	cli.Connection
}

func (c *undeleteCommand) Run(ctx context.Context) error {
	var ids []string
	name := norm.NFC.String(c.Job)
	for job, err := range listDeleted(ctx, c.Client()) {
		if err != nil {
			return err
		}
		if job.ID == name || job.Title() == name || job.Name == name {
			ids = append(ids, job.ID)
		}
	}
	switch {
	case len(ids) == 0:
		return fmt.Errorf("there is no deleted job %q; see kingfleet jobs deleted", name)
	case len(ids) > 1:
		return cli.Usagef("several deleted jobs are named %q; give an id from kingfleet jobs deleted", name)
	}
	path := api.Path("/deleted-jobs", ids[0], "restore")
	return cli.Show(ctx, c.Connection, http.MethodPost, path, api.JobName{Name: c.Name}, func(t *cli.Table, job api.Job) { describeJobs(t, job) })
}
