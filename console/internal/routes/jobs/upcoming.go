package jobs

import (
	"context"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/service/jobs"
	"github.com/kingfleet/kingfleet/internal/store"
)

// upcomingCount is how many times, or jobs, a look ahead gives.
const upcomingCount = 5

func (r routes) upcoming(ctx context.Context, by access.Caller, _ *struct{}) (page api.Page[api.Job], err error) {
	page.Items = []api.Job{}
	for query := (store.JobQuery{Limit: pageStep}); ; {
		jobs, err := r.List(ctx, by, query)
		if err != nil {
			return page, err
		}
		for _, job := range jobs {
			query.AfterGroup, query.AfterName = job.Group, job.Name
			if shown := show(job); shown.NextRunAt != nil {
				page.Items = append(page.Items, shown)
			}
		}
		slices.SortStableFunc(page.Items, func(a, b api.Job) int { return a.NextRunAt.Compare(*b.NextRunAt) })
		page.Items = page.Items[:min(len(page.Items), upcomingCount)]
		if len(jobs) < query.Limit {
			return page, nil
		}
	}
}

type timingQuery struct {
	Cron          string   `query:"cron" required:"true"`
	Zone          string   `query:"zone" default:"UTC"`
	FirstDate     string   `query:"first_date"`
	LastDate      string   `query:"last_date"`
	ExcludedDates []string `query:"excluded_dates,explode"`
}

func nextTimes(_ context.Context, _ access.Caller, in *timingQuery) (page api.Page[time.Time], err error) {
	schedule, err := jobs.ScheduleOf(job.Timing(*in))
	if err != nil {
		return page, err
	}
	page.Items = []time.Time{}
	for due, ok := schedule.Next(time.Now()); ok && len(page.Items) < upcomingCount; due, ok = schedule.Next(due) {
		page.Items = append(page.Items, due.UTC())
	}
	return page, nil
}
