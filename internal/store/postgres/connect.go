package postgres

import (
	"context"
	"fmt"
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

// connect returns a pool that dials when it is first used, and again after an outage.
func connect(ctx context.Context, url string) (*pgxpool.Pool, error) {
	config, err := poolConfig(url)
	if err != nil {
		return nil, err
	}
	return pgxpool.NewWithConfig(ctx, config)
}

func poolConfig(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("give PostgreSQL's address as postgres://user:password@host:5432/database: %w", err)
	}
	config.PingTimeout = pingTimeout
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
