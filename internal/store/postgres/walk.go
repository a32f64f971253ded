package postgres

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/event"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
)

// The Walk methods yield all of one kind of data, so that a move from another store can be verified.

// walk yields a query's rows as they come. They may be very many, so it has no timeout.
func walk[T any](ctx context.Context, s *Store, yield func(T) error, scan pgx.RowToFunc[T], query string) error {
	rows, _ := s.pool.Query(ctx, query) // the rows carry the error
	defer rows.Close()
	for rows.Next() {
		value, err := scan(rows)
		if err != nil {
			return err
		}
		if err := yield(value); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (s *Store) WalkStanding(ctx context.Context, yield func(store.Standing) error) error {
	return walk(ctx, s, yield, func(row pgx.CollectableRow) (st store.Standing, err error) {
		exempt, owed := roaring.New(), roaring.New()
		err = row.Scan(&st.CommandSeq, &st.DeviceNumbers, &st.CommandRevision, &st.DeviceRevision,
			&st.JobRevision, &st.SwitchRevision, &st.Switch, bitmapColumn{exempt}, bitmapColumn{owed})
		st.Exempt, st.Owed = exempt.ToArray(), owed.ToArray()
		return st, err
	}, `SELECT command_seq, device_numbers, command_revision, device_revision, revision, switch_revision, switch, devices, owed
		FROM counters, job_feed, exemptions`)
}

func (s *Store) WalkTraces(ctx context.Context, yield func(store.DeviceTrace) error) error {
	return walk(ctx, s, yield, pgx.RowToStructByPos[store.DeviceTrace], `SELECT device, to_json(events) FROM traces`)
}

func (s *Store) WalkCommands(ctx context.Context, yield func(store.WholeRecord) error) error {
	return walk(ctx, s, func(r *command.Record) error { return yield(store.WholeRecord{Record: r}) }, scanCommand, selectCommands)
}

func (s *Store) WalkRemarks(ctx context.Context, yield func(store.CommandRemark) error) error {
	return walk(ctx, s, yield, func(row pgx.CollectableRow) (r store.CommandRemark, err error) {
		err = row.Scan(&r.Command, &r.Device, &r.Remark.Reason, (*[]byte)(&r.Remark.Result))
		return r, err
	}, `SELECT seq, device, reason, result FROM remarks`)
}

func (s *Store) WalkJobs(ctx context.Context, yield func(store.JobAndProgress) error) error {
	return walk(ctx, s, yield, func(row pgx.CollectableRow) (j store.JobAndProgress, err error) {
		err = row.Scan(&j.Job, (*nanoTime)(&j.Through))
		return j, err
	}, `SELECT document, through_ns FROM jobs JOIN job_progress ON job = id`)
}

func (s *Store) WalkJobVersions(ctx context.Context, yield func(store.PastVersion) error) error {
	return walk(ctx, s, yield, pgx.RowToStructByPos[store.PastVersion], `SELECT job, document FROM job_versions`)
}

func (s *Store) WalkJobValues(ctx context.Context, yield func(store.JobValue) error) error {
	return walk(ctx, s, yield, pgx.RowToStructByPos[store.JobValue], `SELECT job, key, value FROM job_values`)
}

func (s *Store) WalkRuns(ctx context.Context, yield func(job.Run) error) error {
	return walk(ctx, s, yield, pgx.RowTo[job.Run], `SELECT document FROM runs`)
}

func (s *Store) WalkRunRequests(ctx context.Context, yield func(job.RunRequest) error) error {
	return walk(ctx, s, yield, pgx.RowTo[job.RunRequest], `SELECT document FROM run_requests`)
}

func (s *Store) WalkAlerts(ctx context.Context, yield func(alert.Alert) error) error {
	return walk(ctx, s, yield, pgx.RowTo[alert.Alert], `SELECT document FROM alerts`)
}

func (s *Store) WalkEvents(ctx context.Context, yield func(event.Event) error) error {
	return walk(ctx, s, yield, pgx.RowTo[event.Event], `SELECT event FROM events`)
}

func (s *Store) WalkEventReports(ctx context.Context, yield func(event.EventReport) error) error {
	return walk(ctx, s, yield, pgx.RowTo[event.EventReport], `SELECT report FROM events WHERE report IS NOT NULL`)
}

func (s *Store) WalkUsers(ctx context.Context, yield func(access.User) error) error {
	return walk(ctx, s, yield, pgx.RowTo[access.User], `SELECT document FROM users`)
}

func (s *Store) WalkCredentials(ctx context.Context, yield func(access.Credential) error) error {
	return walk(ctx, s, yield, pgx.RowTo[access.Credential], `SELECT document FROM credentials`)
}

func (s *Store) WalkAudit(ctx context.Context, yield func(access.AuditEntry) error) error {
	return walk(ctx, s, yield, scanAuditEntry, `SELECT document, seq FROM audit`)
}
