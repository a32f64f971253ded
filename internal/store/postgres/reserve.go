package postgres

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

const (
	reservePages = 4096 // 32 MiB

	// refillInterval spaces the tries, as each takes what room there is for a moment.
	refillInterval = 10 * time.Second

	// fullFor is how long a node counts as unable to store commands after one has found no room.
	fullFor = 5 * time.Second

	// Each row takes a page, and none of them goes through the write-ahead log.
	createReserve = `CREATE UNLOGGED TABLE disk_reserve WITH (fillfactor = 10) AS SELECT ''::char(400) AS filler FROM generate_series(1, %d)`
	dropReserve   = `DROP TABLE IF EXISTS disk_reserve`
	readReserve   = `SELECT reserve IS NOT NULL, coalesce(pg_relation_size(reserve), 0) > 0 FROM to_regclass('disk_reserve') reserve`
	lockReserve   = `SELECT pg_advisory_xact_lock(hashtext('kingfleet reserve')); SET LOCAL lock_timeout = '` + lockPatience + `'`
)

var errFull = fmt.Errorf("%w; free some space for PostgreSQL, or enlarge its volume", store.ErrFull)

// watchDisk returns a flag that is set whenever one of the pools' statements finds the disk full.
func watchDisk(pools ...*pgxpool.Config) *atomic.Bool {
	ranOut := new(atomic.Bool)
	for _, pool := range pools {
		keep := pool.ConnConfig.OnPgError
		pool.ConnConfig.OnPgError = func(conn *pgconn.PgConn, err *pgconn.PgError) bool {
			if err.Code == diskFull {
				ranOut.Store(true)
			}
			return keep(conn, err)
		}
	}
	return ranOut
}

// A Reserve implements store.Reserve. PostgreSQL does not tell how much room is left, so it keeps a
// table of filler, and drops it when a write finds none. No node takes bulk data while the table is gone.
type Reserve struct {
	core     *Backend
	readings *Readings
	spent    atomic.Bool

	wasFilled       bool
	triedAt, fullAt time.Time
}

var _ store.Reserve = (*Reserve)(nil)

// NewReserve returns the reserve of the main database.
func NewReserve(core *Backend, readings *Readings) *Reserve {
	return &Reserve{core: core, readings: readings}
}

func (r *Reserve) Keep(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var exists, filled bool // a crash or a failover leaves the table empty
	if err := r.core.pool.QueryRow(ctx, readReserve).Scan(&exists, &filled); err != nil {
		return err
	}
	var err error
	commands, readings := r.core.ranOut.Swap(false), r.readings.main.ranOut.Swap(false)
	switch {
	case filled && (commands || readings):
		r.spent.Store(true)
		if err = r.core.spendReserve(ctx); err != nil {
			r.fullAt = time.Now()
		}
	case filled:
		r.spent.Store(false)
	case r.wasFilled && !exists: // this node or another has spent it
		r.spent.Store(true)
		r.triedAt = time.Now()
	case commands:
		r.spent.Store(true)
		r.fullAt = time.Now()
	case r.wasFilled || time.Since(r.triedAt) >= refillInterval:
		r.triedAt = time.Now()
		if err = r.refill(ctx); err == nil || hasCode(err, diskFull) {
			filled, err = err == nil, nil
			r.spent.Store(!filled)
		}
	}
	if r.wasFilled = filled; time.Since(r.fullAt) < fullFor {
		return errors.Join(errFull, err)
	}
	return err
}

// refill asks for twice the room once the reserve is spent, or it would only take back what it gave.
// A crash spends it too, as when the write-ahead log has found no room.
func (r *Reserve) refill(ctx context.Context) error {
	defer r.readings.main.ranOut.Store(false) // its own failure is no news
	return alterReserve(ctx, r.readings.main.pool, func(tx pgx.Tx) error {
		var exists, filled bool
		if err := tx.QueryRow(ctx, readReserve).Scan(&exists, &filled); err != nil || filled {
			return err
		}
		script := dropReserve + ";"
		if exists || r.spent.Load() {
			script += fmt.Sprintf("SAVEPOINT trial;"+createReserve+"; ROLLBACK TO trial;", 2*reservePages)
		}
		return run(ctx, tx, script+fmt.Sprintf(createReserve, reservePages))
	})
}

func (b *Backend) SpendReserve(ctx context.Context) bool { return b.spendReserve(ctx) == nil }

func (b *Backend) spendReserve(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := alterReserve(ctx, b.feed, func(tx pgx.Tx) error { return run(ctx, tx, dropReserve) })
	b.ranOut.Store(err != nil) // after a failure, Keep tries again
	return err
}

// alterReserve lets one node at a time change the table.
func alterReserve(ctx context.Context, pool *pgxpool.Pool, change func(pgx.Tx) error) error {
	return pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{BeginQuery: "BEGIN;" + lockReserve}, change)
}

func run(ctx context.Context, tx pgx.Tx, script string) error {
	_, err := tx.Exec(ctx, script)
	return err
}

func (r *Reserve) Room() error {
	if r.spent.Load() {
		return fmt.Errorf("%w; free some space for PostgreSQL, or enlarge its volume", store.ErrReserved)
	}
	return nil
}

func (r *Reserve) RoomForReadings(unit fleet.ScaleUnit) error {
	if db := r.readings.placed[unit]; db != nil && db != r.readings.main {
		return nil
	}
	return r.Room()
}
