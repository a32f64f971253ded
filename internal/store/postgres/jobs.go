package postgres

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (r reader) JobFeed() (feed store.JobFeed, err error) {
	err = r.scan([]any{&feed.Revision, &feed.Switch, &feed.SwitchRevision}, `SELECT revision, switch, switch_revision FROM job_feed`)
	return feed, err
}

func (tx *transaction) SaveJobFeed(feed store.JobFeed) error {
	tx.queue(`UPDATE job_feed SET revision = $1, switch = $2, switch_revision = $3`, feed.Revision, feed.Switch, feed.SwitchRevision)
	return nil
}

func (tx *transaction) NoteEdit(id string, _ fleet.Revision) error {
	tx.queue(`INSERT INTO job_progress (job) VALUES ($1) ON CONFLICT DO NOTHING`, id)
	return nil
}

func (r reader) JobHeads(ids []string) (map[string]store.JobHead, error) {
	return collectBy[string](r, func(h *store.JobHead) []any { return []any{&h.Revision, (*nanoTime)(&h.Through)} }, `
		SELECT id, greatest(revision, (SELECT switch_revision FROM job_feed)), through_ns
		FROM jobs JOIN job_progress ON job = id WHERE id = ANY($1) AND job = ANY($1)`, ids)
}

func (b *Backend) JobProgress(ctx context.Context, ids []string) (map[string]store.JobProgress, error) {
	return collectBy[string](readerOn(ctx, b.feed), func(p *store.JobProgress) []any { return []any{(*nanoTime)(&p.Through), &p.Open} }, `
		SELECT job, through_ns, (SELECT json_agg(document ORDER BY id) FROM runs WHERE job = p.job AND finished_ns IS NULL)
		FROM job_progress p WHERE job = ANY($1)`, ids)
}

func (r reader) FillProgress(jobs []store.StoredJob) error {
	ids := make([]string, len(jobs))
	for i := range jobs {
		ids[i] = jobs[i].ID
	}
	found, err := collectBy[string](r, func(j *store.StoredJob) []any { return []any{(*nanoTime)(&j.Through), &j.LastRun} }, `
		SELECT job, through_ns, (SELECT document FROM runs WHERE job = p.job ORDER BY id DESC LIMIT 1)
		FROM job_progress p WHERE job = ANY($1)`, ids)
	for i, id := range ids {
		jobs[i].Through, jobs[i].LastRun = found[id].Through, found[id].LastRun
	}
	return err
}

func (tx *transaction) SaveProgress(through map[string]time.Time, runs []job.Run) error {
	var jobs []string
	var times []nanoTime
	for job, t := range through {
		jobs, times = append(jobs, job), append(times, nanoTime(t))
	}
	tx.queue(`
		UPDATE job_progress p SET through_ns = n.through_ns
		FROM unnest($1::text[], $2::bigint[]) n (job, through_ns) WHERE p.job = n.job COLLATE "C"`, jobs, times)
	return tx.Apply(store.Runs.Put(runs...))
}

func (b *Backend) ListRuns(ctx context.Context, q store.RunQuery) ([]job.Run, error) {
	// Ids are ASCII.
	where, args := `id < $1 AND (status = $2 OR $2 = '')`, []any{searchable(cmp.Or(q.Before, "\x7f")), q.Status, q.Limit}
	if q.JobID != "" {
		where, args = where+` AND job = $4`, append(args, searchable(q.JobID))
	}
	if q.Status.Open() {
		where += ` AND finished_ns IS NULL`
	} else if q.Status != "" && q.Status != job.RunSucceeded { // as the indexes of unusual runs are
		where += ` AND status = $2 AND status NOT IN ('queued', 'running', 'succeeded')`
	}
	return selectAll(ctx, b.pool, pgx.RowTo[job.Run], `SELECT document FROM runs WHERE `+where+` ORDER BY id DESC LIMIT $3`, args...)
}
