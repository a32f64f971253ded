// Package uplink connects a device or a gateway to the server over MQTT. It owns
// addresses, TLS and WebSocket, the way to the owner node, and the pace of
// retries. What the messages mean is left to its callers.
package uplink

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"time"
)

const (
	minBackoff = time.Second
	maxBackoff = 2 * time.Minute

	// steadyAfter is how long a connection must last to reset the backoff. A
	// server that accepts devices and drops them is not called any faster.
	steadyAfter = 10 * time.Second
)

// ErrAgain ends a sound connection so that a better one can follow at once.
var ErrAgain = errors.New("reconnecting")

// Keep calls serve until ctx ends. serve runs one connection, and returns how
// long it lasted and why it ended.
func Keep(ctx context.Context, log *slog.Logger, serve func() (time.Duration, error)) {
	var delays Backoff
	for {
		uptime, err := serve()
		if ctx.Err() != nil {
			return
		}
		if uptime >= steadyAfter {
			delays = Backoff{}
		}
		if errors.Is(err, ErrAgain) {
			continue
		}
		delay := delays.Next()
		log.Warn("not connected", "error", err, "retry_in", delay.Round(time.Millisecond))
		if !Sleep(ctx, delay) {
			return
		}
	}
}

// A Backoff draws each delay at random below a ceiling that doubles, so that a
// fleet that lost its server together does not return together.
type Backoff struct{ ceiling time.Duration }

// Next returns the delay before the next try.
func (b *Backoff) Next() time.Duration {
	b.ceiling = min(max(2*b.ceiling, minBackoff), maxBackoff)
	return rand.N(b.ceiling)
}

// Sleep reports whether d passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
