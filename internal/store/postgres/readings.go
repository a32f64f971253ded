package postgres

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/series"
)

// Readings implements store.Telemetry.
type Readings struct {
	*series.Store
	main      *readingsDatabase
	databases map[string]*readingsDatabase // by URL
	placed    map[fleet.ScaleUnit]*readingsDatabase
}

var _ store.Telemetry = (*Readings)(nil)

// OpenReadings keeps rollups in the database at url, and so too the readings of
// each scale unit that unitURLs does not place elsewhere. A unit's own database
// is not needed until the unit is, so a node starts while one is down.
func OpenReadings(ctx context.Context, url string, unitURLs map[fleet.ScaleUnit]string) (_ *Readings, err error) {
	r := &Readings{databases: make(map[string]*readingsDatabase)}
	defer func() {
		if err != nil {
			r.Close()
		}
	}()
	if r.main, err = r.database(ctx, url); err != nil {
		return nil, err
	}
	placed := make(map[fleet.ScaleUnit]*readingsDatabase)
	for unit, url := range unitURLs {
		if placed[unit], err = r.database(ctx, url); err != nil {
			return nil, fmt.Errorf("scale unit %d: %w", unit, err)
		}
	}
	r.Store = series.New(func(unit fleet.ScaleUnit) series.Unit {
		if db, ok := placed[unit]; ok {
			return unitTables{db, unit}
		}
		return unitTables{r.main, unit}
	})
	if err := r.main.prepare(ctx); err != nil {
		return nil, err
	}
	if err := r.place(ctx, placed); err != nil {
		return nil, err
	}
	return r, nil
}

// Close waits for the transactions under way.
func (r *Readings) Close() error {
	var closing sync.WaitGroup // together, since each may wait out a dead connection
	for _, db := range r.databases {
		closing.Go(db.appends.Close)
		closing.Go(db.pool.Close)
	}
	closing.Wait()
	return nil
}

// A readingsDatabase has two pools, so that no query or seal holds up an acknowledgment.
type readingsDatabase struct {
	appends, pool *pgxpool.Pool

	ranOut *atomic.Bool // whether a write has found the disk full

	// placed, unless this is the main database, checks that it is where its units' readings are.
	placed func(context.Context) error

	prepared  atomic.Bool
	preparing chan struct{} // holds a token while one caller migrates
}

func (r *Readings) database(ctx context.Context, url string) (*readingsDatabase, error) {
	if db, ok := r.databases[url]; ok {
		return db, nil
	}
	config, err := poolConfig(url)
	if err != nil {
		return nil, err
	}
	// A generic plan would lock each of thousands of partitions.
	config.ConnConfig.RuntimeParams["plan_cache_mode"] = "force_custom_plan"
	config.ConnConfig.RuntimeParams["jit"] = "off"
	appends, err := poolConfig(url)
	if err != nil {
		return nil, err
	}

	db := &readingsDatabase{preparing: make(chan struct{}, 1), ranOut: watchDisk(config, appends)}
	if db.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, err
	}
	if db.appends, err = pgxpool.NewWithConfig(ctx, appends); err != nil {
		db.pool.Close()
		return nil, err
	}
	r.databases[url] = db
	return db, nil
}

func (db *readingsDatabase) prepare(ctx context.Context) error {
	if db.prepared.Load() {
		return nil
	}
	select {
	case db.preparing <- struct{}{}:
		defer func() { <-db.preparing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if db.prepared.Load() {
		return nil
	}
	err := migrate(ctx, db.pool, "readings")
	if err == nil && db.placed != nil {
		err = db.placed(ctx)
	}
	db.prepared.Store(err == nil)
	return err
}

// call does some work within callTimeout, once the tables exist.
func (db *readingsDatabase) call(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := db.prepare(ctx); err != nil {
		return err
	}
	return work(ctx)
}

// send runs statements as one transaction, in one round trip.
func (db *readingsDatabase) send(ctx context.Context, queue func(*pgx.Batch)) error {
	var batch pgx.Batch
	queue(&batch)
	return db.call(ctx, func(ctx context.Context) error { return db.pool.SendBatch(ctx, &batch).Close() })
}

// sendFenced is send under a lease, if there is one. It is for the main database, which has the slots.
func (db *readingsDatabase) sendFenced(ctx context.Context, lease *fleet.Lease, queue func(*pgx.Batch)) error {
	if lease == nil {
		return db.send(ctx, queue)
	}
	var batch pgx.Batch
	queue(&batch)
	// Last, so that a claim waits only for the commit.
	batch.Queue(`SELECT FROM slots WHERE slot = $1 AND epoch = $2 FOR SHARE`, lease.Slot, lease.Epoch).Exec(func(locked pgconn.CommandTag) error {
		if locked.RowsAffected() == 0 {
			return store.ErrFenced
		}
		return nil
	})
	return db.call(ctx, func(ctx context.Context) error {
		return pgx.BeginFunc(ctx, db.pool, func(tx pgx.Tx) error { return tx.SendBatch(ctx, &batch).Close() })
	})
}

// snapshot is send for queries that must agree with each other.
func (db *readingsDatabase) snapshot(ctx context.Context, queue func(*pgx.Batch)) error {
	return db.send(ctx, func(batch *pgx.Batch) {
		batch.Queue("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
		queue(batch)
		batch.Queue("COMMIT")
	})
}

// forEachRow has a queued query scan each of its rows into the same places.
func forEachRow(query *pgx.QueuedQuery, places []any, scanned func() error) {
	query.Query(func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, places, scanned)
		return err
	})
}
