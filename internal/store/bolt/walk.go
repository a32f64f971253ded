package bolt

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"

	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/event"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
	"github.com/kingfleet/kingfleet/internal/store"
)

// The Walk methods yield all of one kind of data, for a move to another store.
// Each is one long transaction, so they are for a store that no node is serving.

// walkBucket decodes each JSON value of a bucket, and visits it with its key.
func walkBucket[V any](ctx context.Context, db guardedFile, bucket []byte, visit func(tx *commandTx, key []byte, value V) error) error {
	return db.View(func(tx *bbolt.Tx) error {
		return tx.Bucket(bucket).ForEach(func(key, encoded []byte) error {
			var value V
			if err := json.Unmarshal(encoded, &value); err != nil {
				return err
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			return visit(&commandTx{Tx: tx}, key, value)
		})
	})
}

// walkValues is walkBucket for values that need nothing of their keys.
func walkValues[V any](ctx context.Context, s *Store, bucket []byte, yield func(V) error) error {
	return walkBucket(ctx, s.db, bucket, func(_ *commandTx, _ []byte, value V) error { return yield(value) })
}

func (s *Store) WalkStanding(_ context.Context, yield func(store.Standing) error) error {
	standing, err := read(s, func(tx *commandTx) (store.Standing, error) {
		exempt, err := tx.Exempt()
		if err != nil {
			return store.Standing{}, err
		}
		owed, err := tx.Owed()
		if err != nil {
			return store.Standing{}, err
		}
		turned, err := tx.jobSwitch()
		return store.Standing{
			CommandSeq:      command.Seq(tx.Bucket(commandsBucket).Sequence()),
			DeviceNumbers:   tx.Bucket(devicesBucket).Sequence(),
			CommandRevision: fleet.Revision(tx.Bucket(commandIndexBucket).Sequence()),
			DeviceRevision:  fleet.Revision(tx.Bucket(deviceChangesBucket).Sequence()),
			JobRevision:     fleet.Revision(tx.Bucket(jobsBucket).Sequence()),
			SwitchRevision:  turned.Revision,
			Switch:          turned.JobSwitch,
			Exempt:          exempt.ToArray(),
			Owed:            owed.ToArray(),
		}, err
	})
	if err != nil {
		return err
	}
	return yield(standing)
}

func (s *Store) WalkTraces(ctx context.Context, yield func(store.DeviceTrace) error) error {
	return walkBucket(ctx, s.presence, tracesBucket, func(_ *commandTx, key []byte, events []device.TraceEvent) error {
		return yield(store.DeviceTrace{Device: binary.BigEndian.Uint32(key), Events: events})
	})
}

func (s *Store) WalkCommands(ctx context.Context, yield func(store.WholeRecord) error) error {
	return walkBucket(ctx, s.db, commandsBucket, func(tx *commandTx, key []byte, value commandValue) error {
		record := value.whole()
		record.Ledger = new(command.Ledger)
		if err := record.Ledger.UnmarshalBinary(tx.Bucket(ledgersBucket).Get(key)); err != nil {
			return err
		}
		return yield(store.WholeRecord{Record: record})
	})
}

func (s *Store) WalkRemarks(ctx context.Context, yield func(store.CommandRemark) error) error {
	return walkBucket(ctx, s.db, remarksBucket, func(_ *commandTx, key []byte, remark command.Remark) error {
		return yield(store.CommandRemark{Command: command.Seq(binary.BigEndian.Uint64(key)), Device: binary.BigEndian.Uint32(key[8:]), Remark: remark})
	})
}

func (s *Store) WalkJobs(ctx context.Context, yield func(store.JobAndProgress) error) error {
	return walkBucket(ctx, s.db, jobsBucket, func(tx *commandTx, _ []byte, job job.Job) error {
		head, _ := tx.jobHead(job.ID)
		return yield(store.JobAndProgress{Job: job, Through: head.Through})
	})
}

func (s *Store) WalkJobVersions(ctx context.Context, yield func(store.PastVersion) error) error {
	return walkBucket(ctx, s.db, jobVersionsBucket, func(_ *commandTx, key []byte, version job.JobVersion) error {
		return yield(store.PastVersion{Job: string(key[:len(key)-8]), Version: version})
	})
}

func (s *Store) WalkJobValues(ctx context.Context, yield func(store.JobValue) error) error {
	return walkBucket(ctx, s.db, jobValuesBucket, func(_ *commandTx, pair []byte, value json.RawMessage) error {
		job, key, _ := bytes.Cut(pair, []byte{0})
		return yield(store.JobValue{Job: string(job), Key: string(key), Value: value})
	})
}

func (s *Store) WalkRuns(ctx context.Context, yield func(job.Run) error) error {
	return walkValues(ctx, s, runsBucket, yield)
}

func (s *Store) WalkRunRequests(ctx context.Context, yield func(job.RunRequest) error) error {
	return walkValues(ctx, s, runRequestsBucket, yield)
}

func (s *Store) WalkAlerts(ctx context.Context, yield func(alert.Alert) error) error {
	return walkValues(ctx, s, alertsBucket, yield)
}

func (s *Store) WalkEvents(ctx context.Context, yield func(event.Event) error) error {
	return walkValues(ctx, s, eventsBucket, yield)
}

func (s *Store) WalkEventReports(ctx context.Context, yield func(event.EventReport) error) error {
	return walkValues(ctx, s, eventReportsBucket, yield)
}

func (s *Store) WalkUsers(ctx context.Context, yield func(access.User) error) error {
	return walkValues(ctx, s, usersBucket, yield)
}

func (s *Store) WalkCredentials(ctx context.Context, yield func(access.Credential) error) error {
	return walkValues(ctx, s, credentialsBucket, yield)
}

func (s *Store) WalkAudit(ctx context.Context, yield func(access.AuditEntry) error) error {
	return walkValues(ctx, s, auditBucket, yield)
}
