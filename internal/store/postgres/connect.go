package postgres

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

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
