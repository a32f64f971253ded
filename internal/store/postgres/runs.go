package postgres

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/jobtx"
)

var _ jobtx.Tx = (*commandTx)(nil)

func (s *Store) TakeSteps(ctx context.Context, seen fleet.Revision, steps []store.Step, now time.Time) (taken map[string][]job.Run, err error) {
	err = s.write(store.ToStep(ctx, steps), func(tx *commandTx) error {
		tx.preloadWaiting(soleAddressees(steps))
		taken, err = jobtx.TakeSteps(tx, seen, steps, now)
		return err
	})
	return taken, err
}

// soleAddressees returns the device of each command that is for only one.
func soleAddressees(steps []store.Step) (devices []fleet.DeviceNumber) {
	for _, step := range steps {
		for _, write := range step.Runs {
			if c := write.Command; c != nil && c.Audience.GetCardinality() == 1 {
				devices = append(devices, c.Audience.Minimum())
			}
		}
	}
	return devices
}

func (tx *commandTx) Heads(jobs []string) (map[string]jobtx.Head, error) {
	heads := make(map[string]jobtx.Head, len(jobs))
	_, err := collectIn(tx, tx.queue(`
		SELECT id, greatest(revision, (SELECT switch_revision FROM job_feed)), through_ns
		FROM jobs JOIN job_progress ON job = id WHERE id = ANY($1) AND job = ANY($1)`, jobs),
		func(row pgx.CollectableRow) (id string, err error) {
			var head jobtx.Head
			err = row.Scan(&id, &head.Revision, (*nanoTime)(&head.Through))
			heads[id] = head
			return id, err
		})
	return heads, err
}

func (tx *commandTx) SaveThrough(through map[string]time.Time) error {
	var jobs []string
	var times []nanoTime
	for job, t := range through {
		jobs, times = append(jobs, job), append(times, nanoTime(t))
	}
	tx.queue(`
		UPDATE job_progress p SET through_ns = n.through_ns
		FROM unnest($1::text[], $2::bigint[]) n (job, through_ns) WHERE p.job = n.job COLLATE "C"`, jobs, times)
	return nil
}

func (tx *commandTx) StoredRuns(ids []string) (map[string]job.Run, error) {
	found, err := collectIn(tx, tx.queue(`SELECT document FROM runs WHERE id = ANY($1)`, ids), pgx.RowTo[job.Run])
	runs := make(map[string]job.Run, len(found))
	for _, run := range found {
		runs[run.ID] = run
	}
	return runs, err
}

func (tx *commandTx) SaveRuns(runs []job.Run) error {
	n := len(runs)
	ids, jobs, statuses := make([]string, n), make([]string, n), make([]string, n)
	scheduled, finished, documents := make([]nanoTime, n), make([]nanoTime, n), make([]document, n)
	for i, run := range runs {
		ids[i], jobs[i], statuses[i], finished[i], documents[i] = run.ID, run.JobID, string(run.Status), nanoTime(run.FinishedAt), document{run}
		if run.Scheduled() {
			scheduled[i] = nanoTime(run.ScheduledAt)
		}
	}
	tx.queue(`
		INSERT INTO runs SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::bigint[], $5::bigint[], $6::text[]::json[])
		ON CONFLICT (id) DO UPDATE SET status = excluded.status, finished_ns = excluded.finished_ns, document = excluded.document`,
		ids, jobs, statuses, scheduled, finished, documents)
	return nil
}

func (tx *commandTx) DeleteRequests(ids []string) (int, error) {
	deleted, err := collectIn(tx, tx.queue(`DELETE FROM run_requests WHERE id = ANY($1) RETURNING id`, ids), pgx.RowTo[string])
	return len(deleted), err
}

// Run looks among the requests first, as that is the way in which a run moves.
func (s *Store) Run(ctx context.Context, id string) (job.Run, error) {
	requests, err := selectAll(ctx, s.pool, pgx.RowTo[job.RunRequest], `SELECT document FROM run_requests WHERE id = $1`, searchable(id))
	if err != nil {
		return job.Run{}, err
	}
	if len(requests) > 0 && requests[0].Cancel == "" {
		return requests[0].Run(), nil
	}
	runs, err := selectAll(ctx, s.pool, pgx.RowTo[job.Run], `SELECT document FROM runs WHERE id = $1`, searchable(id))
	if len(runs) == 0 {
		return job.Run{}, cmp.Or(err, job.NoSuchRun(id))
	}
	return runs[0], err
}

func (s *Store) ListRuns(ctx context.Context, q store.RunQuery) ([]job.Run, error) {
	where, args := `id < $1 AND (status = $2 OR $2 = '' AND status <> 'queued')`, []any{below(q.Before), q.Status, q.Limit}
	if q.JobID != "" {
		where, args = where+` AND job = $4`, append(args, searchable(q.JobID))
	}
	if q.Status.Open() {
		where += ` AND finished_ns IS NULL`
	} else if q.Status != "" && q.Status != job.RunSucceeded { // as the indexes of unusual runs are
		where += ` AND status = $2 AND status NOT IN ('queued', 'running', 'succeeded')`
	}
	return selectAll(ctx, s.pool, pgx.RowTo[job.Run], `SELECT document FROM runs WHERE `+where+` ORDER BY id DESC LIMIT $3`, args...)
}

// PruneRuns needs no change lock, as nothing else writes a run that has ended.
func (s *Store) PruneRuns(ctx context.Context, before time.Time) error {
	return s.deleteInParts(ctx, "runs", "document", "finished_ns < $1", nanoTime(before))
}
