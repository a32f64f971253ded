package agent

import (
	"context"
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

// A transport opens a connection, and passes what arrives on it to in.
type transport func(ctx context.Context, in inbox) (connection, error)

type inbox interface {
	receive(command []byte) (acknowledge bool)
	receiveTime(server time.Time)
}

// A connection carries messages to the server until it is lost. It never
// reconnects, and never sends anything twice.
type connection interface {
	send(topic string, payload []byte) receipt
	lost() <-chan error
	close()
}

// A receipt is done when the server has stored a message, or never will.
type receipt interface {
	Done() <-chan struct{}
	Error() error
}

func (a *Agent) receiveTime(server time.Time) {
	a.clock.observe(server)
	a.update(func(time.Time) {})
}

func (a *Agent) stayConnected(ctx context.Context) {
	var delays backoff
	for {
		uptime, err := a.serve(ctx)
		if ctx.Err() != nil {
			return
		}
		delay := delays.next(uptime)
		a.log.Warn("not connected", "server", a.config.Server, "error", err, "retry_in", delay.Round(time.Millisecond))
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return
		}
	}
}

// serve runs one connection, and returns how long it lasted and why it ended.
func (a *Agent) serve(ctx context.Context) (time.Duration, error) {
	a.clock.doubt()
	conn, err := a.connect(ctx, a)
	if err != nil {
		return 0, err
	}
	defer conn.close()
	since := time.Now()
	if a.config.OnConnect != nil {
		a.config.OnConnect()
	}
	err = (&sender{agent: a, conn: conn}).run(ctx)
	return time.Since(since), err
}

// A backoff draws each delay at random below a ceiling that doubles, so that a
// fleet that lost its server together does not return together.
type backoff struct{ ceiling time.Duration }

func (b *backoff) next(uptime time.Duration) time.Duration {
	if uptime >= steadyAfter {
		b.ceiling = 0
	}
	b.ceiling = min(max(2*b.ceiling, minBackoff), maxBackoff)
	return rand.N(b.ceiling)
}
