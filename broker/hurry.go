package broker

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/kingfleet/kingfleet/broker/internal/crew"
)

// hurryTime is how long a connection that is offered an emergency goes ahead of the others, for its reply too.
const hurryTime = 30 * time.Second

// duties say which crews a connection waits for. One that is hurried meanwhile is queued twice, and the first turn counts.
type duties struct {
	toRead, toWrite atomic.Bool
	hurriedUntil    atomic.Int64 // Unix nanoseconds
}

func (c *conn) enlist(in *crew.Crew[*conn], duty *atomic.Bool) {
	duty.Store(true)
	until := c.hurriedUntil.Load()
	in.Add(c, until != 0 && time.Now().UnixNano() < until)
}

// hurry keeps an emergency from waiting behind an ordinary broadcast, or the replies to one.
func (c *conn) hurry(now time.Time) {
	if c.hurriedUntil.Swap(now.Add(hurryTime).UnixNano()) > now.UnixNano() {
		return
	}
	if c.toWrite.Load() {
		c.broker.writers.Add(c, true)
	}
	if c.toRead.Load() {
		c.broker.readers.Add(c, true)
	}
}

func (c *conn) readIfDue(ctx context.Context) {
	if c.toRead.Swap(false) {
		c.read(ctx)
	}
}

func (c *conn) writeIfDue() {
	if c.toWrite.Swap(false) {
		c.write()
	}
}
