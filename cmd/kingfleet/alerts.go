package main

import (
	"cmp"
	"context"

	"github.com/kingfleet/kingfleet/internal/fleet/alert"
)

type alertsCommand struct {
	Job   string `help:"Only this job's, as NAME, GROUP/NAME or its id."`
	Limit uint   `default:"100" help:"The most to list; 0 for all."`
	clientFlags
}

func (c *alertsCommand) Run(ctx context.Context) error {
	id, err := findJobID(ctx, c.client(), c.Job)
	if err != nil {
		return err
	}
	alerts, err := firstOf(c.client().Alerts(ctx, id), c.Limit)
	if err != nil {
		return err
	}
	return c.print(listing[alert.Alert]{alerts}, func(t *table) {
		t.row("FIRST", "LAST", "ABOUT", "KIND", "COUNT", "WEBHOOK", "LATEST")
		for _, a := range alerts {
			t.row(a.FirstAt, a.LastAt, cmp.Or(a.Job, a.Device, a.Command, a.About), a.Kind, a.Count, describePosting(a.Posting), a.Message)
		}
	})
}

func describePosting(p alert.Posting) string {
	switch {
	case p.Failures > 0:
		return "failed " + plural(p.Failures, "time")
	case p.PostedAt.IsZero():
		return "not posted"
	}
	return "posted"
}
