package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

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

// dataFaults are the classes of SQLSTATE that blame a value: data exception, and program limit exceeded.
var dataFaults = []string{"22", "54"}

// A transaction has the change lock. Every node waits for it, so it
// saves round trips: writes are queued, and travel with the next read.
type transaction struct {
	reader
	ctx     context.Context // bounded by callTimeout
	raw     pgx.Tx
	queued  pgx.Batch
	newRows [][]any // of commands; they follow what is queued, as one statement
	hasNews bool

	// What is read once for the whole transaction.
	counters       store.Counters
	storedCounters *store.Counters // nil until they are read
	exempt         *roaring.Bitmap
	leases         map[fleet.Lease]bool
	preloaded      map[string]*command.Record
	waiting        map[fleet.DeviceNumber]int
}

// Update takes the change lock. PostgreSQL ends the transaction if change is silent for pauseTimeout.
func (b *Backend) Update(ctx context.Context, change func(store.Writer) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	done, err := b.turns.TakeBeside(ctx)
	if err != nil {
		return err
	}
	defer done()
	begin := beginRoutine
	if store.IsUrgent(ctx) {
		begin = beginUrgent
	}
	tx := &transaction{ctx: ctx, leases: make(map[fleet.Lease]bool)}
	tx.reader = func(query string, args []any, read func(pgx.Rows) error) error {
		tx.queue(query, args...).Query(read)
		return tx.flush()
	}
	err = pgx.BeginTxFunc(ctx, b.changes, pgx.TxOptions{BeginQuery: begin}, func(raw pgx.Tx) error {
		tx.raw = raw
		// Nearly every change needs these, so they travel with its first read.
		tx.queue(selectCounters).QueryRow(func(row pgx.Row) error {
			err := row.Scan(counterRow(&tx.counters).fields()...)
			tx.storedCounters = new(tx.counters)
			return err
		})
		if err := change(tx); err != nil {
			return err
		}
		return tx.finish()
	})
	if err == nil && tx.hasNews {
		b.Notify()
	}
	if hasCode(err, diskFull) {
		return errors.Join(errFull, err)
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && slices.Contains(dataFaults, refusal.Code[:2]) {
		return fmt.Errorf("%w: %w", store.ErrUnstorable, err)
	}
	return err
}

func (tx *transaction) Announce() { tx.hasNews = true }

// queue adds a statement to those that the next flush sends. Its arguments must not change until then.
func (tx *transaction) queue(statement string, args ...any) *pgx.QueuedQuery {
	tx.queueNewRows()
	return tx.queued.Queue(statement, args...)
}

// flush sends the queued statements in one round trip, and runs their callbacks.
func (tx *transaction) flush() error {
	tx.queueNewRows()
	if tx.queued.Len() == 0 {
		return nil
	}
	batch := tx.queued
	tx.queued = pgx.Batch{}
	return tx.raw.SendBatch(tx.ctx, &batch).Close()
}

func (tx *transaction) finish() error {
	if tx.storedCounters != nil && tx.counters != *tx.storedCounters {
		tx.queue(updateCounters, counterRow(&tx.counters).values()...)
	}
	if tx.hasNews {
		tx.queue("NOTIFY " + changesChannel)
	}
	return tx.flush()
}

func counterRow(c *store.Counters) row {
	return row{
		{"command_seq", "bigint", &c.CommandSeq}, {"command_revision", "bigint", &c.CommandRevision},
		{"device_revision", "bigint", &c.DeviceRevision}, {"device_numbers", "bigint", &c.DeviceNumbers},
	}
}

var (
	selectCounters = `SELECT ` + counterRow(new(store.Counters)).names() + ` FROM counters`
	updateCounters = `UPDATE counters SET ` + counterRow(new(store.Counters)).assignments()
)

func (r reader) Counters() (*store.Counters, error) {
	var c store.Counters
	return &c, r.scan(counterRow(&c).fields(), selectCounters)
}

func (tx *transaction) Counters() (_ *store.Counters, err error) {
	if tx.storedCounters == nil {
		err = tx.flush()
	}
	return &tx.counters, err
}
