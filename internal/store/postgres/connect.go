package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// callTimeout bounds one query or transaction. A connection that silently
	// drops its data reports nothing, so every use of a pool needs a deadline.
	callTimeout = 10 * time.Second

	// pauseTimeout is how long PostgreSQL lets a silent node keep a transaction,
	// and so its locks.
	pauseTimeout = "2s"

	connectTimeout = 5 * time.Second
	pingTimeout    = 2 * time.Second
)

// CheckURL reports whether a URL is well formed. It does not connect.
func CheckURL(url string) error {
	_, err := poolConfig(url)
	return err
}

// badURL leaves out pgx's words, in which a malformed URL's password can show.
func badURL(cause error) error {
	if file, ok := errors.AsType[*fs.PathError](cause); ok {
		return fmt.Errorf("PostgreSQL's address names a file that cannot be read: %w", file)
	}
	return errors.New("give PostgreSQL's address as postgres://user:password@host:5432/database, " +
		"with valid settings after any ?, and with %40, %2F and the like for the odd characters of the password")
}

func poolConfig(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	// A password that is not escaped ends up in the host or the database, which later errors quote.
	if err != nil || strings.Contains(config.ConnConfig.Host+config.ConnConfig.Database, "@") {
		return nil, badURL(err)
	}
	config.PingTimeout, config.BeforeConnect = pingTimeout, deferSettings
	requireWritable(config.ConnConfig)
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	settings := config.ConnConfig.RuntimeParams
	settings["idle_in_transaction_session_timeout"] = pauseTimeout
	// What is read after a lock is taken must include the last holder's writes.
	settings["default_transaction_isolation"] = "read committed"
	if settings["application_name"] == "" {
		settings["application_name"] = "kingfleet"
	}
	return config, nil
}

// ErrReadOnly refuses a server that takes no writes, such as a standby.
var ErrReadOnly = pgconn.ErrReadOnlyConnection

// Error codes, from appendix A of PostgreSQL's manual.
const (
	uniqueViolation     = "23505"
	readOnlyTransaction = "25006"
	diskFull            = "53100"
	lockNotAvailable    = "55P03"
)

func hasCode(err error, code string) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == code
}

// requireWritable has pgx pass over the hosts that take no writes, and hang up on one that stops taking them.
func requireWritable(config *pgx.ConnConfig) {
	config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	keep := config.OnPgError
	config.OnPgError = func(conn *pgconn.PgConn, err *pgconn.PgError) bool {
		return err.Code != readOnlyTransaction && keep(conn, err)
	}
}

// startupParameters are those that stay in a connection's first message.
var startupParameters = []string{"application_name", "client_encoding", "options"}

// applySettings also overrides synchronous_commit=off, under which a crash loses what was acknowledged.
const applySettings = `
	SELECT set_config(key, value, false) FROM json_each_text($1) UNION ALL
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

// deferSettings has a config's settings made once it has connected, as PgBouncer refuses them at start-up.
func deferSettings(_ context.Context, config *pgx.ConnConfig) error {
	settings := maps.Clone(config.RuntimeParams)
	maps.DeleteFunc(settings, func(name, _ string) bool { return slices.Contains(startupParameters, name) })
	maps.DeleteFunc(config.RuntimeParams, func(name, _ string) bool { return !slices.Contains(startupParameters, name) })
	encoded, err := json.Marshal(settings)
	config.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		return conn.ExecParams(ctx, applySettings, [][]byte{encoded}, nil, nil, nil).Read().Err
	}
	return err
}

// dial makes one connection, as a pool would.
func dial(ctx context.Context, config *pgx.ConnConfig) (*pgx.Conn, error) {
	config = config.Copy()
	if err := deferSettings(ctx, config); err != nil {
		return nil, err
	}
	return pgx.ConnectConfig(ctx, config)
}
