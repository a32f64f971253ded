package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/background"
)

const (
	changesChannel = "kingfleet_changes"

	// quietLimit is how long a silent channel is trusted before its connection is tested.
	quietLimit  = 3 * time.Second
	redialDelay = 250 * time.Millisecond
)

// listen passes on other nodes' news until ctx ends. It reports no failure:
// news is only a hint, and the polls that back it up show any outage.
func (b *Backend) listen(ctx context.Context, config *pgx.ConnConfig) {
	for ctx.Err() == nil {
		if conn, err := dial(ctx, config); err == nil {
			b.relayNews(ctx, conn)
			_ = conn.Close(ctx)
		}
		background.Sleep(ctx, redialDelay, nil)
	}
}

// relayNews returns when the connection fails.
func (b *Backend) relayNews(ctx context.Context, conn *pgx.Conn) {
	if subscribe(ctx, conn) != nil {
		return
	}
	b.Notify() // for whatever changed while nobody listened
	for {
		waitCtx, cancel := context.WithTimeout(ctx, quietLimit)
		_, err := conn.WaitForNotification(waitCtx)
		cancel()
		if err == nil {
			b.Notify()
		} else if !errors.Is(err, context.DeadlineExceeded) || subscribe(ctx, conn) != nil {
			return
		}
	}
}

// subscribe may be repeated, so it also serves to test the connection.
func subscribe(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	_, err := conn.Exec(ctx, "LISTEN "+changesChannel)
	return err
}
