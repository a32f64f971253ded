package postgres

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

//go:embed migrations
var migrations embed.FS

// ErrBusy puts off an upgrade of the tables.
var ErrBusy = errors.New("another program, such as pg_dump, is using the tables; try again when it has finished")

// migrate brings one set of tables up to date, from the folder migrations/<set>.
// Of nodes that start together, one does the work and the others wait for it.
func migrate(ctx context.Context, pool *pgxpool.Pool, set string) error {
	files, err := fs.Sub(migrations, "migrations/"+set)
	if err != nil {
		return err
	}
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 600)) // each second, for ten minutes
	if err != nil {
		return err
	}
	db := stdlib.OpenDBFromPool(pool)
	defer db.Close()
	provider, err := goose.NewProvider(goose.DialectPostgres, db, files,
		goose.WithTableName(set+"_schema_versions"), goose.WithSessionLocker(impatient{locker}))
	if err != nil {
		return err
	}

	// Only the migrations themselves may take long.
	checkCtx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	stored, known, err := provider.GetVersions(checkCtx)
	switch {
	case err != nil:
		return fmt.Errorf("cannot use PostgreSQL; check that it is running, and that the URL's user may create tables in its database: %w", err)
	case stored > known:
		return fmt.Errorf("the database has %s schema %d and this kingfleet knows up to %d; run the newer version that wrote it", set, stored, known)
	case stored == known:
		return nil
	}
	if _, err = provider.Up(ctx); hasCode(err, lockNotAvailable) {
		err = ErrBusy
	}
	if err != nil {
		return fmt.Errorf("upgrade the %s schema from %d to %d: %w", set, stored, known, err)
	}
	return nil
}

// impatient has migrations give up on a table's lock, for which the running nodes' commands would queue behind them.
type impatient struct{ lock.SessionLocker }

func (l impatient) SessionLock(ctx context.Context, conn *sql.Conn) error {
	if _, err := conn.ExecContext(ctx, `SET lock_timeout = '`+lockPatience+`'`); err != nil {
		return err
	}
	return l.SessionLocker.SessionLock(ctx, conn)
}

func (l impatient) SessionUnlock(ctx context.Context, conn *sql.Conn) error {
	_, err := conn.ExecContext(ctx, `RESET lock_timeout`)
	return errors.Join(err, l.SessionLocker.SessionUnlock(ctx, conn))
}
