package console

import (
	"context"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/control"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
)

// Scheduling is what the routes of jobs, runs, alerts and namespaces need.
type Scheduling struct {
	Jobs       *control.Jobs
	Store      jobStore
	Scripts    scriptTester
	Namespaces namespaces
	Secrets    []api.Secret
}

type jobStore interface {
	store.RunHistory
	Job(ctx context.Context, id string) (store.StoredJob, error)
	ListJobs(ctx context.Context, query store.JobQuery) ([]store.StoredJob, error)
	JobGroups(ctx context.Context) ([]store.JobGroup, error)
	JobVersions(ctx context.Context, id string, before, limit int) ([]job.JobVersion, error)
	JobSwitch(ctx context.Context) (job.JobSwitch, error)
	ListAlerts(ctx context.Context, query store.AlertQuery) ([]alert.Alert, error)
}

type scriptTester interface {
	TestScript(ctx context.Context, spec job.JobSpec, jobID string) job.Run
}

type namespaces interface {
	Instances(ctx context.Context) ([]job.Instance, error)
	Register(ctx context.Context, name, address string) (job.Instance, error)
	Withdraw(ctx context.Context, name, address string) error
}

func (s *server) schedulerRoutes() {
	s.jobRoutes()
	s.jobVersionRoutes()
	s.runRoutes()
	s.namespaceRoutes()
	s.secretRoutes()
}

// keyedPage shows rows that were read with a limit one above the page's, which tells whether more follow.
func keyedPage[R, T any](p Paging, rows []R, key func(R) string, show func(R) T) api.Page[T] {
	if len(rows) <= p.Limit {
		return pageOf(rows, "", show)
	}
	return pageOf(rows[:p.Limit], key(rows[p.Limit-1]), show)
}

func asIs[T any](value T) T { return value }
