package postgres

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// ErrFailedOver ends a Backend whose database may have lost commits. What was read
// from it can no longer be trusted, so it makes no new connection: open another.
var ErrFailedOver = errors.New("PostgreSQL has failed over, or gone back in time")

var errFormerPrimary = errors.New("this server was the primary before a failover; stop it or make it a standby, or if it was restored on purpose, restart this node")

// thisTimeline rises whenever a standby is promoted. It is the start of a WAL file's name.
const thisTimeline = `('x' || left(pg_walfile_name(pg_current_wal_flush_lsn()), 8))::bit(32)::bigint`

// A walWatch knows how far a Backend has seen the write-ahead log go.
type walWatch struct {
	mu                 sync.Mutex
	timeline, position int64 // 0 until the first connection
	seenAt             time.Time
	failedOver         bool
}

// check refuses a server that takes no writes, or may lack some of what has been seen.
func (w *walWatch) check(ctx context.Context, conn *pgconn.PgConn) error {
	if err := pgconn.ValidateConnectTargetSessionAttrsReadWrite(ctx, conn); err != nil {
		return err
	}
	w.mu.Lock()
	reached := w.position // before asking, as checks overtake each other
	w.mu.Unlock()
	result := conn.ExecParams(ctx, `SELECT concat(`+thisTimeline+`, ' ', pg_current_wal_flush_lsn() - '0/0')`, nil, nil, nil, nil).Read()
	if result.Err != nil {
		return result.Err
	}
	var timeline, position int64
	if _, err := fmt.Sscan(string(result.Rows[0][0]), &timeline, &position); err != nil {
		return err
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	if timeline < w.timeline {
		return errFormerPrimary
	}
	w.failedOver = w.failedOver || w.timeline != 0 && timeline > w.timeline || position < reached
	if w.failedOver {
		return ErrFailedOver
	}
	w.timeline, w.position, w.seenAt = timeline, max(w.position, position), time.Now()
	return nil
}

// CheckPrimary returns ErrFailedOver from a failover on, with the time when the former primary last
// answered. Call it often. It also hangs up on a server that has become read-only.
func (b *Backend) CheckPrimary(ctx context.Context) (seenAt time.Time, err error) {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	conn, err := b.feed.Acquire(ctx)
	if err == nil {
		err = b.wal.check(ctx, conn.Conn().PgConn())
		conn.Release()
		if errors.Is(err, ErrReadOnly) {
			b.feed.Reset()
		}
	}
	b.wal.mu.Lock()
	defer b.wal.mu.Unlock()
	if b.wal.failedOver {
		err = ErrFailedOver
	}
	return b.wal.seenAt, err
}

// Promoted reports whether the database has failed over since it was last adopted.
func (b *Backend) Promoted(ctx context.Context) (promoted bool, err error) {
	if err := readerOn(ctx, b.pool).scan([]any{&promoted}, `SELECT timeline <> `+thisTimeline+` FROM adopted_copy`); err != nil {
		return false, fmt.Errorf("cannot tell whether the database has failed over: %w", err)
	}
	return promoted, nil
}

// FromDump reports whether the database was restored from a dump, and has not been adopted since.
func (b *Backend) FromDump(ctx context.Context) (restored bool, err error) {
	if err := readerOn(ctx, b.pool).scan([]any{&restored}, `SELECT this_copy.id <> adopted_copy.id FROM this_copy, adopted_copy`); err != nil {
		return false, fmt.Errorf("cannot tell whether the database was restored; if a restore is under way let it finish, and if it failed do it again: %w", err)
	}
	return restored, nil
}

// Adopt records that this copy of the database is the one in use.
func (b *Backend) Adopt(ctx context.Context) error {
	return b.execute(ctx, `UPDATE adopted_copy SET id = (SELECT id FROM this_copy), timeline = `+thisTimeline)
}
