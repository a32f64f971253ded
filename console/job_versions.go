package console

import (
	"context"
	"net/http"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
)

func (s *server) jobVersionRoutes() {
	route(s, "GET /jobs/{id}/versions", http.StatusOK, "List a job's versions", s.listJobVersions)
	route(s, "GET /jobs/{id}/changes", http.StatusOK, "Compare two versions of a job", s.compareJobVersions)
	route(s, "POST /jobs/{id}/versions/{version}/restore", http.StatusOK, "Restore a version of a job", s.restoreJob)
}

func (s *server) listJobVersions(ctx context.Context, in *pageByID) (page api.Page[job.JobVersion], err error) {
	before, err := in.position()
	if err != nil {
		return page, err
	}
	versions, err := s.Scheduling.Store.JobVersions(ctx, in.ID, int(before), in.Limit+1)
	return keyedPage(in.Paging, versions, func(v job.JobVersion) string { return cursorAt(v.Version) }, asIs), err
}

type versionPair struct {
	ID   string `path:"id"`
	From int    `query:"from" required:"true"`
	To   int    `query:"to" required:"true"`
}

func (s *server) compareJobVersions(ctx context.Context, in *versionPair) (page api.Page[job.FieldChange], err error) {
	from, err := s.Scheduling.Jobs.Version(ctx, in.ID, in.From)
	if err != nil {
		return page, err
	}
	to, err := s.Scheduling.Jobs.Version(ctx, in.ID, in.To)
	return pageOf(from.Diff(to.JobSpec), "", asIs), err
}

type jobRestore struct {
	ID      string `path:"id"`
	Version int    `path:"version"`
	Body    api.JobBase
}

func (s *server) restoreJob(ctx context.Context, in *jobRestore) (api.Job, error) {
	return jobAnswer(s.Scheduling.Jobs.Restore(ctx, in.ID, in.Body.Version, in.Version, caller(ctx)))
}
