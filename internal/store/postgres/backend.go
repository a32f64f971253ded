// Package postgres keeps a cluster's state in PostgreSQL.
//
// Changes to commands, devices and slots take one lock, the change lock, before
// any row. That numbers them in commit order and rules out deadlocks. Presence
// and the staging of imports, which must not delay a command, go without it.
package postgres

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/store"
)

// Backend implements store.Backend.
type Backend struct {
	background.Signal

	// Three pools, so that no kind of work starves another of connections.
	changes *pgxpool.Pool // transactions under the change lock
	feed    *pgxpool.Pool // the reads that keep a node current, and an emergency's
	pool    *pgxpool.Pool // all else; the URL's pool_max_conns sizes it

	// turns admits one routine transaction and one urgent one at a time to the queue for the
	// change lock. If a paused node had many there, each in turn would sit out pauseTimeout.
	turns store.Turns

	wal    *walWatch
	ranOut *atomic.Bool // whether a write has found the disk full

	stopListening context.CancelFunc
	listener      sync.WaitGroup
}

var _ store.Backend = (*Backend)(nil)

const (
	changeConnections = 3 // for each kind of turn, and one to use while a broken one closes
	feedConnections   = 4
)

// Open connects to a database, and creates or upgrades its tables.
func Open(ctx context.Context, url string) (*Backend, error) {
	general, err := poolConfig(url)
	if err != nil {
		return nil, err
	}
	// Every query here has an index. Without these, a plan that was cached while
	// a table was tiny would go on scanning it through a burst of growth.
	general.ConnConfig.RuntimeParams["enable_seqscan"] = "off"
	general.ConnConfig.RuntimeParams["jit"] = "off"
	wal, ranOut := new(walWatch), watchDisk(general)
	general.ConnConfig.ValidateConnect = wal.check

	changes, feed := general.Copy(), general.Copy()
	changes.MinConns, changes.MinIdleConns, changes.MaxConns = 0, 0, changeConnections
	feed.MinConns, feed.MinIdleConns, feed.MaxConns = 0, 0, feedConnections
	// A node that pauses halfway through a large result is not idle, but it stops reading.
	changes.ConnConfig.RuntimeParams["tcp_user_timeout"] = pauseTimeout

	b := &Backend{wal: wal, ranOut: ranOut, turns: store.NewTurns(), stopListening: func() {}}
	for pool, config := range map[**pgxpool.Pool]*pgxpool.Config{&b.changes: changes, &b.feed: feed, &b.pool: general} {
		if *pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
			b.Close()
			return nil, err
		}
	}
	for _, set := range []string{"core", "provisioning", "people", "jobs", "events", "cluster"} {
		if err := migrate(ctx, b.pool, set); err != nil {
			b.Close()
			return nil, err
		}
	}

	if err := b.createTables(ctx); err != nil {
		b.Close()
		return nil, err
	}
	ctx, b.stopListening = context.WithCancel(context.WithoutCancel(ctx))
	b.listener.Go(func() { b.listen(ctx, general.ConnConfig) })
	return b, nil
}

func (b *Backend) Close() error {
	b.stopListening()
	var closing sync.WaitGroup // together, since each may wait out a dead connection
	for _, pool := range []*pgxpool.Pool{b.changes, b.feed, b.pool} {
		if pool != nil {
			closing.Go(pool.Close)
		}
	}
	closing.Wait()
	b.listener.Wait()
	return nil
}

// readers returns the pool for a read that an emergency may need.
func (b *Backend) readers(ctx context.Context) *pgxpool.Pool {
	if store.IsUrgent(ctx) {
		return b.feed
	}
	return b.pool
}

func (b *Backend) View(ctx context.Context, read func(store.Reader) error) error {
	return read(readerOn(ctx, b.readers(ctx)))
}

// A reader runs a query, by itself or in a transaction, and has its rows read.
type reader func(query string, args []any, read func(pgx.Rows) error) error

func readerOn(ctx context.Context, pool *pgxpool.Pool) reader {
	return func(query string, args []any, read func(pgx.Rows) error) error {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		rows, _ := pool.Query(ctx, query, args...) // the rows carry the error
		defer rows.Close()
		return read(rows)
	}
}

// collect returns every row of a query.
func collect[T any](r reader, scan pgx.RowToFunc[T], query string, args ...any) (all []T, err error) {
	err = r(query, args, func(rows pgx.Rows) error {
		all, err = pgx.AppendRows(all, rows, scan)
		return err
	})
	return all, err
}

// collectBy collects rows that begin with a key, and go on with the given fields.
func collectBy[K comparable, V any](r reader, fields func(*V) []any, query string, args ...any) (map[K]V, error) {
	all := make(map[K]V)
	_, err := collect(r, func(row pgx.CollectableRow) (key K, err error) {
		var value V
		err = row.Scan(append([]any{&key}, fields(&value)...)...)
		all[key] = value
		return key, err
	}, query, args...)
	return all, err
}

// selectAll is collect outside any transaction.
func selectAll[T any](ctx context.Context, pool *pgxpool.Pool, scan pgx.RowToFunc[T], query string, args ...any) ([]T, error) {
	return collect(readerOn(ctx, pool), scan, query, args...)
}

// scan reads the one row that a query returns.
func (r reader) scan(into []any, query string, args ...any) error {
	return r(query, args, func(rows pgx.Rows) error {
		_, err := pgx.CollectOneRow(rows, func(row pgx.CollectableRow) (any, error) { return nil, row.Scan(into...) })
		return err
	})
}

// execute commits one statement that needs no change lock.
func (b *Backend) execute(ctx context.Context, statement string, args ...any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := b.pool.Exec(ctx, statement, args...)
	return err
}
