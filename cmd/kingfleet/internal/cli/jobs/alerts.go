package jobs

import (
	"cmp"
	"context"
	"net/url"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/internal/api"
)

type AlertsCommand struct {
	Job   string `help:"Only this job's, as NAME, GROUP/NAME or its id."`
	Limit uint   `default:"100" help:"The most to list; 0 for all."`
	cli.Connection
}

func (c *AlertsCommand) Run(ctx context.Context) error {
	id, err := findJobID(ctx, c.Client(), c.Job)
	if err != nil {
		return err
	}
	alerts := api.List[api.Alert](ctx, c.Client(), "/alerts", url.Values{"job_id": {id}})
	return cli.List(c.OutputFlag, alerts, c.Limit, []any{"FIRST", "LAST", "ABOUT", "KIND", "COUNT", "WEBHOOK", "LATEST"}, func(t *cli.Table, a api.Alert) {
		t.Row(a.FirstAt, a.LastAt, cmp.Or(a.Job, a.Device, a.Command, a.About), a.Kind, a.Count, describePosting(a.Posting), a.Message)
	})
}

func describePosting(p api.Posting) string {
	switch {
	case p.Failures > 0:
		return "failed " + cli.Plural(p.Failures, "time")
	case p.PostedAt.IsZero():
		return "not posted"
	}
	return "posted"
}
