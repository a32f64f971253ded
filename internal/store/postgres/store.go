// Package postgres keeps a cluster's state in PostgreSQL.
//
// Changes to commands, devices and slots take one lock, the change lock, before
// any row. That numbers them in commit order and rules out deadlocks. Presence
// and the staging of imports, which must not hold up a command, go without it.
package postgres

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/kingfleet/kingfleet/internal/store"
)

// Store implements store.Core.
type Store struct {
	store.Signal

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

var _ store.Core = (*Store)(nil)

const (
	changeConnections = 3 // for each kind of turn, and one to use while a broken one closes
	feedConnections   = 4
)

// Open connects to a database, and creates or upgrades its tables.
func Open(ctx context.Context, url string) (*Store, error) {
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

	s := &Store{wal: wal, ranOut: ranOut, turns: store.NewTurns(), stopListening: func() {}}
	for pool, config := range map[**pgxpool.Pool]*pgxpool.Config{&s.changes: changes, &s.feed: feed, &s.pool: general} {
		if *pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
			s.Close()
			return nil, err
		}
	}
	for _, set := range []string{"core", "provisioning", "people", "jobs", "events", "cluster"} {
		if err := migrate(ctx, s.pool, set); err != nil {
			s.Close()
			return nil, err
		}
	}

	ctx, s.stopListening = context.WithCancel(context.WithoutCancel(ctx))
	s.listener.Go(func() { s.listen(ctx, general.ConnConfig) })
	return s, nil
}

// Close waits for the transactions under way.
func (s *Store) Close() error {
	s.stopListening()
	var closing sync.WaitGroup // together, since each may wait out a dead connection
	for _, pool := range []*pgxpool.Pool{s.changes, s.feed, s.pool} {
		if pool != nil {
			closing.Go(pool.Close)
		}
	}
	closing.Wait()
	s.listener.Wait()
	return nil
}

// readers returns the pool for a read that an emergency may need.
func (s *Store) readers(ctx context.Context) *pgxpool.Pool {
	if store.IsUrgent(ctx) {
		return s.feed
	}
	return s.pool
}

// selectAll runs one query outside any transaction.
func selectAll[T any](ctx context.Context, pool *pgxpool.Pool, scan pgx.RowToFunc[T], query string, args ...any) ([]T, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	rows, _ := pool.Query(ctx, query, args...) // the rows carry the error
	return pgx.AppendRows([]T(nil), rows, scan)
}

// execute commits one statement that needs no change lock, with the audit entry that ctx holds.
func (s *Store) execute(ctx context.Context, statement string, args ...any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	audit := store.AuditOf(ctx)
	var batch pgx.Batch // a batch is one transaction
	batch.Queue(statement, args...)
	queueAudit(&batch, audit.Entry())
	err := s.pool.SendBatch(ctx, &batch).Close()
	audit.Settle(err)
	return err
}
