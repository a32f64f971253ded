package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
)

const selectJobs = `
	SELECT j.document, p.through_ns, (SELECT document FROM runs WHERE job = j.id ORDER BY id DESC LIMIT 1)
	FROM jobs j JOIN job_progress p ON p.job = j.id WHERE NOT deleted AND `

func scanStoredJob(row pgx.CollectableRow) (job store.StoredJob, err error) {
	err = row.Scan(&job.Job, (*nanoTime)(&job.Through), &job.LastRun)
	if last := job.LastRun; last != nil {
		last.Log, last.Result, last.Commands = "", nil, nil
	}
	return job, err
}

func (s *Store) SaveJob(ctx context.Context, job job.Job) error {
	if err := s.saveJob(ctx, job); err != nil || !job.Deleted {
		return err
	}
	// The job is gone already, so nothing writes what it leaves. That may be large, and needs no change lock.
	ctx = context.WithoutCancel(ctx)
	return errors.Join(
		s.deleteInParts(ctx, "job_versions", "document", "job = $1", job.ID),
		s.deleteInParts(ctx, "job_values", "value", "job = $1", job.ID),
	)
}

// deleteInParts removes the rows that match, about pruneBytes of their largest column at a time.
func (s *Store) deleteInParts(ctx context.Context, table, column, where string, arg any) error {
	for {
		deleted, err := selectAll(ctx, s.pool, pgx.RowTo[bool], `
			DELETE FROM `+table+` WHERE ctid = ANY(ARRAY(
				SELECT ctid FROM (
					SELECT ctid, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS before FROM (
						SELECT ctid, pg_column_size(`+column+`) AS size FROM `+table+` WHERE `+where+` LIMIT $2) found) summed
				WHERE before < $3)) RETURNING true`, arg, pruneBatch, pruneBytes)
		if err != nil || len(deleted) == 0 {
			return err
		}
	}
}

func (s *Store) saveJob(ctx context.Context, j job.Job) error {
	return s.write(ctx, func(tx *commandTx) (err error) {
		var stored fleet.Revision
		var taken bool
		err = tx.scan(tx.queue(`
			SELECT coalesce((SELECT revision FROM jobs WHERE id = $1), 0),
				EXISTS (SELECT FROM jobs WHERE group_name = $2 AND name = $3 AND NOT deleted AND id <> $1)`,
			j.ID, j.Group, j.Name), &stored, &taken)
		switch {
		case err != nil:
			return err
		case stored != j.Revision:
			return store.ErrStale
		case j.Deleted:
		case taken:
			return job.JobNameTaken(j.JobSpec)
		default:
			tx.queue(`INSERT INTO job_progress (job) VALUES ($1) ON CONFLICT DO NOTHING`, j.ID)
			tx.queue(`INSERT INTO job_versions VALUES ($1, $2, $3::text::json) ON CONFLICT DO NOTHING`, j.ID, j.Version, document{j.JobVersion})
		}
		if j.Revision, err = tx.nextJobRevision(); err != nil {
			return err
		}
		tx.queue(`
			INSERT INTO jobs VALUES ($1, $2, $3, $4, $5, $6::text::json)
			ON CONFLICT (id) DO UPDATE SET group_name = $2, name = $3, deleted = $4, revision = $5, document = excluded.document`,
			j.ID, j.Group, j.Name, j.Deleted, j.Revision, document{j})
		return nil
	})
}

func (s *Store) Job(ctx context.Context, id string) (store.StoredJob, error) {
	jobs, err := selectAll(ctx, s.pool, scanStoredJob, selectJobs+`j.id = $1`, searchable(id))
	if len(jobs) == 0 {
		return store.StoredJob{}, cmp.Or(err, job.NoSuchJob(id))
	}
	return jobs[0], err
}

func (s *Store) ListJobs(ctx context.Context, q store.JobQuery) ([]store.StoredJob, error) {
	where, args := `(group_name, name) > ($1, $2)`, []any{searchable(q.AfterGroup), searchable(q.AfterName), q.Limit}
	if q.Group != nil {
		where, args = where+` AND group_name = $4`, append(args, searchable(*q.Group))
	}
	return selectAll(ctx, s.pool, scanStoredJob, selectJobs+where+` ORDER BY group_name, name LIMIT $3`, args...)
}

func (s *Store) JobGroups(ctx context.Context) ([]store.JobGroup, error) {
	return selectAll(ctx, s.pool, pgx.RowToStructByPos[store.JobGroup],
		`SELECT group_name, count(*) FROM jobs WHERE NOT deleted GROUP BY group_name ORDER BY group_name`)
}

func (s *Store) JobIDs(ctx context.Context) ([]string, error) {
	return selectAll(ctx, s.pool, pgx.RowTo[string], `SELECT id FROM jobs WHERE NOT deleted`)
}

func (s *Store) JobVersions(ctx context.Context, id string, before, limit int) ([]job.JobVersion, error) {
	if _, err := s.Job(ctx, id); err != nil {
		return nil, err
	}
	return selectAll(ctx, s.pool, pgx.RowTo[job.JobVersion],
		`SELECT document FROM job_versions WHERE job = $1 AND version < $2 ORDER BY version DESC LIMIT $3`,
		id, cmp.Or(before, math.MaxInt), limit)
}

func (s *Store) JobValue(ctx context.Context, job, key string) (json.RawMessage, error) {
	values, err := selectAll(ctx, s.pool, pgx.RowTo[[]byte], `SELECT value FROM job_values WHERE job = $1 AND key = $2`, job, key)
	if len(values) == 0 {
		return nil, err
	}
	return values[0], err
}

func (s *Store) SaveJobValue(ctx context.Context, lease fleet.Lease, job, key string, value json.RawMessage) error {
	return s.write(ctx, func(tx *commandTx) error {
		if value == nil {
			tx.queue(`DELETE FROM job_values WHERE job = $1 AND key = $2`, job, key)
		} else {
			tx.queue(`
				INSERT INTO job_values SELECT id, $2, $3 FROM jobs WHERE id = $1 AND NOT deleted
				ON CONFLICT (job, key) DO UPDATE SET value = excluded.value`, job, key, []byte(value))
		}
		return tx.CheckLeases([]fleet.Lease{lease})
	})
}
