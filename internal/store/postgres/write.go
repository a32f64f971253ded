package postgres

import (
	"context"
	"errors"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
)

// A transaction takes its locks as it begins. An advisory lock is granted in the order of asking,
// so no node starves. A routine transaction first takes the gate, so that in the whole cluster
// only one is ever ahead of an urgent one. The keys are "kingflee" and "kinggate" in ASCII.
const (
	lockChanges = "SELECT pg_advisory_xact_lock(x'6b696e67666c6565'::bigint)"
	lockGate    = "SELECT pg_advisory_xact_lock(x'6b696e6767617465'::bigint)"

	beginUrgent  = "BEGIN; " + lockChanges
	beginRoutine = "BEGIN; " + lockGate + "; " + lockChanges
)

// A commandTx is a transaction that holds the change lock. Every node waits for
// it, so it saves round trips: writes are queued, and travel with the next read.
type commandTx struct {
	ctx     context.Context // bounded by callTimeout
	raw     pgx.Tx
	queued  pgx.Batch
	newRows [][]any // of commands; they follow what is queued, as one statement
	hasNews bool

	// What is read once for the whole transaction.
	counters, storedCounters counters
	exempt                   *roaring.Bitmap
	held                     map[fleet.Lease]bool
	preloaded                map[string]*command.Record
	waiting                  map[fleet.DeviceNumber]int
}

type counters struct {
	commandSeq      command.Seq
	commandRevision fleet.Revision
	deviceRevision  fleet.Revision
	deviceNumbers   int64
	read            bool
}

// write runs one transaction under the change lock, with the audit entry that ctx holds,
// and wakes the followers if it has news for them. PostgreSQL ends it if change is silent for pauseTimeout.
func (s *Store) write(ctx context.Context, change func(tx *commandTx) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	done, err := s.turns.TakeBeside(ctx)
	if err != nil {
		return err
	}
	defer done()
	begin := beginRoutine
	if store.IsUrgent(ctx) {
		begin = beginUrgent
	}

	audit := store.AuditOf(ctx)
	tx := &commandTx{ctx: ctx, held: make(map[fleet.Lease]bool)}
	err = pgx.BeginTxFunc(ctx, s.changes, pgx.TxOptions{BeginQuery: begin}, func(raw pgx.Tx) error {
		tx.raw = raw
		// Nearly every change needs these, so they travel with its first read.
		tx.queue("SELECT command_seq, command_revision, device_revision, device_numbers FROM counters").QueryRow(tx.scanCounters)
		if err := change(tx); err != nil {
			return err
		}
		queueAudit(&tx.queued, audit.Entry())
		return tx.finish()
	})
	audit.Settle(err)
	if err == nil && tx.hasNews {
		s.Notify()
	}
	if hasCode(err, diskFull) {
		return errors.Join(errFull, err)
	}
	return err
}

// writeWhileMore does a long job in short transactions, between which others get the lock.
func (s *Store) writeWhileMore(ctx context.Context, step func(tx *commandTx) (more bool, err error)) (err error) {
	for more := true; more && err == nil; {
		err = s.write(ctx, func(tx *commandTx) (err error) {
			more, err = step(tx)
			return err
		})
	}
	return err
}

// queue adds a statement to those that the next flush sends. Its arguments must not change until then.
func (tx *commandTx) queue(statement string, args ...any) *pgx.QueuedQuery {
	tx.queueNewRows()
	return tx.queued.Queue(statement, args...)
}

// flush sends the queued statements in one round trip, and runs their callbacks.
// Call it before using raw, which does not see them until then.
func (tx *commandTx) flush() error {
	tx.queueNewRows()
	if tx.queued.Len() == 0 {
		return nil
	}
	batch := tx.queued
	tx.queued = pgx.Batch{}
	return tx.raw.SendBatch(tx.ctx, &batch).Close()
}

// scan flushes, and reads the one row that the queued query returns.
func (tx *commandTx) scan(query *pgx.QueuedQuery, into ...any) error {
	query.QueryRow(func(row pgx.Row) error { return row.Scan(into...) })
	return tx.flush()
}

// collectIn flushes, and reads every row that the queued query returns.
func collectIn[T any](tx *commandTx, query *pgx.QueuedQuery, scan pgx.RowToFunc[T]) (all []T, err error) {
	query.Query(func(rows pgx.Rows) (err error) {
		all, err = pgx.AppendRows(all, rows, scan)
		return err
	})
	err = tx.flush()
	return all, err
}

// readCounters makes tx.counters ready to be read and raised.
func (tx *commandTx) readCounters() error {
	if tx.counters.read {
		return nil
	}
	return tx.flush()
}

func (tx *commandTx) scanCounters(row pgx.Row) error {
	c := counters{read: true}
	if err := row.Scan(&c.commandSeq, &c.commandRevision, &c.deviceRevision, &c.deviceNumbers); err != nil {
		return err
	}
	tx.counters, tx.storedCounters = c, c
	return nil
}

func (tx *commandTx) finish() error {
	if c := tx.counters; c != tx.storedCounters {
		tx.queue("UPDATE counters SET command_seq = $1, command_revision = $2, device_revision = $3, device_numbers = $4",
			c.commandSeq, c.commandRevision, c.deviceRevision, c.deviceNumbers)
	}
	if tx.hasNews {
		tx.queue("NOTIFY " + changesChannel)
	}
	return tx.flush()
}
