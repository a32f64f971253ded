package postgres

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/event"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
)

// The Restore methods add what another store's Walk methods yield, just as it
// is: no rule is applied, and no number is drawn. They are for a Staging.

// restore queues a statement or more for each value, and commits them together.
func restore[T any](ctx context.Context, s *Store, batch []T, queue func(tx *commandTx, value T)) error {
	return restoreBy(ctx, s, batch, func(tx *commandTx, value T) error {
		queue(tx, value)
		return nil
	})
}

// restoreBy is restore for a writer that may fail.
func restoreBy[T any](ctx context.Context, s *Store, batch []T, put func(tx *commandTx, value T) error) error {
	return s.write(ctx, func(tx *commandTx) error {
		for _, value := range batch {
			if err := put(tx, value); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Store) RestoreStanding(ctx context.Context, batch []store.Standing) error {
	return restore(ctx, s, batch, func(tx *commandTx, st store.Standing) {
		tx.queue(`UPDATE counters SET command_seq = $1, device_numbers = $2, command_revision = $3, device_revision = $4`,
			st.CommandSeq, st.DeviceNumbers, st.CommandRevision, st.DeviceRevision)
		tx.queue(`UPDATE job_feed SET revision = $1, switch_revision = $2, switch = $3::text::json`, st.JobRevision, st.SwitchRevision, document{st.Switch})
		tx.queue(`UPDATE exemptions SET devices = $1, owed = $2`, bitmapColumn{roaring.BitmapOf(st.Exempt...)}, bitmapColumn{roaring.BitmapOf(st.Owed...)})
	})
}

func (s *Store) RestoreDevices(ctx context.Context, batch []device.Device) error {
	return restore(ctx, s, batch, func(tx *commandTx, d device.Device) {
		tx.queue(insertDevice, append(deviceValues(&d), d.Revision)...)
	})
}

func (s *Store) RestoreTraces(ctx context.Context, batch []store.DeviceTrace) error {
	return restore(ctx, s, batch, func(tx *commandTx, t store.DeviceTrace) {
		tx.queue(`INSERT INTO traces VALUES ($1, $2)`, t.Device, t.Events)
	})
}

func (s *Store) RestoreCommands(ctx context.Context, batch []store.WholeRecord) error {
	return restoreBy(ctx, s, batch, func(tx *commandTx, r store.WholeRecord) error { return tx.Insert(r.Record) })
}

func (s *Store) RestoreRemarks(ctx context.Context, batch []store.CommandRemark) error {
	return restore(ctx, s, batch, func(tx *commandTx, r store.CommandRemark) {
		tx.queue(`INSERT INTO remarks VALUES ($1, $2, $3, $4)`, r.Command, r.Device, r.Remark.Reason, []byte(r.Remark.Result))
	})
}

func (s *Store) RestoreJobs(ctx context.Context, batch []store.JobAndProgress) error {
	return restore(ctx, s, batch, func(tx *commandTx, j store.JobAndProgress) {
		job := j.Job
		tx.queue(`INSERT INTO jobs VALUES ($1, $2, $3, $4, $5, $6::text::json)`, job.ID, job.Group, job.Name, job.Deleted, job.Revision, document{job})
		tx.queue(`INSERT INTO job_progress VALUES ($1, $2)`, job.ID, nanoTime(j.Through))
	})
}

func (s *Store) RestoreJobVersions(ctx context.Context, batch []store.PastVersion) error {
	return restore(ctx, s, batch, func(tx *commandTx, v store.PastVersion) {
		tx.queue(`INSERT INTO job_versions VALUES ($1, $2, $3::text::json)`, v.Job, v.Version.Version, document{v.Version})
	})
}

func (s *Store) RestoreJobValues(ctx context.Context, batch []store.JobValue) error {
	return restore(ctx, s, batch, func(tx *commandTx, v store.JobValue) {
		tx.queue(`INSERT INTO job_values VALUES ($1, $2, $3)`, v.Job, v.Key, v.Value)
	})
}

func (s *Store) RestoreRuns(ctx context.Context, batch []job.Run) error {
	return s.write(ctx, func(tx *commandTx) error { return tx.SaveRuns(batch) })
}

func (s *Store) RestoreRunRequests(ctx context.Context, batch []job.RunRequest) error {
	return restore(ctx, s, batch, func(tx *commandTx, r job.RunRequest) {
		tx.queue(`INSERT INTO run_requests VALUES ($1, $2::text::json)`, r.ID, document{r})
	})
}

func (s *Store) RestoreAlerts(ctx context.Context, batch []alert.Alert) error {
	return s.write(ctx, func(tx *commandTx) error { return tx.SaveAlerts(batch) })
}

func (s *Store) RestoreEvents(ctx context.Context, batch []event.Event) error {
	return restoreBy(ctx, s, batch, (*commandTx).PutEvent)
}

func (s *Store) RestoreEventReports(ctx context.Context, batch []event.EventReport) error {
	return restoreBy(ctx, s, batch, (*commandTx).PutEventReport)
}

func (s *Store) RestoreUsers(ctx context.Context, batch []access.User) error {
	return restore(ctx, s, batch, (*commandTx).putUser)
}

func (s *Store) RestoreCredentials(ctx context.Context, batch []access.Credential) error {
	return s.ChangePeople(ctx, store.PeopleChange{Issue: batch})
}

// RestoreAudit takes entries in the order of their seqs.
func (s *Store) RestoreAudit(ctx context.Context, batch []access.AuditEntry) error {
	return restore(ctx, s, batch, func(tx *commandTx, entry access.AuditEntry) {
		tx.queue(`INSERT INTO audit VALUES (setval(pg_get_serial_sequence('audit', 'seq'), $1), $2, $3, $4::text::json)`,
			entry.Seq, nanoTime(entry.At), entry.User, document{entry})
	})
}
