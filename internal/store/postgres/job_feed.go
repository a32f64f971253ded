package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (tx *commandTx) nextJobRevision() (revision fleet.Revision, err error) {
	tx.hasNews = true
	err = tx.scan(tx.queue(`UPDATE job_feed SET revision = revision + 1 RETURNING revision`), &revision)
	return revision, err
}

// jobFeed returns the latest revision and the switch.
func (s *Store) jobFeed(ctx context.Context) (news store.JobNews, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err = s.feed.QueryRow(ctx, `SELECT revision, switch FROM job_feed`).Scan(&news.Revision, &news.Switch)
	return news, err
}

func (s *Store) JobSwitch(ctx context.Context) (job.JobSwitch, error) {
	news, err := s.jobFeed(ctx)
	return news.Switch, err
}

func (s *Store) TurnJobSwitch(ctx context.Context, paused bool, by access.Actor, now time.Time) (turned job.JobSwitch, err error) {
	err = s.write(ctx, func(tx *commandTx) error {
		if err := tx.scan(tx.queue(`SELECT switch FROM job_feed`), &turned); err != nil {
			return err
		}
		turned = turned.Turn(paused, by, now)
		revision, err := tx.nextJobRevision()
		tx.queue(`UPDATE job_feed SET switch_revision = $1, switch = $2::text::json`, revision, document{turned})
		return err
	})
	return turned, err
}

func (s *Store) RequestRun(ctx context.Context, request job.RunRequest) error {
	return s.write(ctx, func(tx *commandTx) error {
		var waiting int
		var exists bool
		err := tx.scan(tx.queue(`SELECT count(*), EXISTS (SELECT FROM jobs WHERE id = $1 AND NOT deleted) FROM run_requests`,
			searchable(request.JobID)), &waiting, &exists)
		switch {
		case err != nil || !exists && request.Cancel != "":
			return err
		case !exists:
			return job.NoSuchJob(request.JobID)
		case waiting >= job.MaxRunRequests:
			return job.TooManyRunRequests()
		}
		tx.queue(`INSERT INTO run_requests VALUES ($1, $2::text::json)`, request.ID, document{request})
		_, err = tx.nextJobRevision()
		return err
	})
}

func (s *Store) JobChanges(ctx context.Context, after fleet.Revision) (*store.JobNews, error) {
	news, err := s.jobFeed(ctx)
	if err != nil || news.Revision == after {
		return nil, err
	}
	news.Jobs, err = selectAll(ctx, s.feed, pgx.RowTo[job.Job],
		`SELECT document FROM jobs WHERE revision > $1 AND revision <= $2 ORDER BY revision`, after, news.Revision)
	if err != nil {
		return nil, err
	}
	news.Requests, err = selectAll(ctx, s.feed, pgx.RowTo[job.RunRequest], `SELECT document FROM run_requests ORDER BY id`)
	return &news, err
}

func (s *Store) JobProgress(ctx context.Context, ids []string) (map[string]store.JobProgress, error) {
	all := make(map[string]store.JobProgress, len(ids))
	_, err := selectAll(ctx, s.feed, func(row pgx.CollectableRow) (id string, err error) {
		var progress store.JobProgress
		err = row.Scan(&id, (*nanoTime)(&progress.Through), &progress.Open)
		all[id] = progress
		return id, err
	}, `
		SELECT job, through_ns, (SELECT json_agg(document ORDER BY id) FROM runs WHERE job = p.job AND finished_ns IS NULL)
		FROM job_progress p WHERE job = ANY($1)`, ids)
	return all, err
}
