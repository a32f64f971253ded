package broker

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/kingfleet/kingfleet/broker/internal/workers"
)

// priorityTime is how long a connection that is offered an emergency goes ahead of the others, for its reply too.
const priorityTime = 30 * time.Second

// pendingIO says which pools a connection waits for. One that is prioritized meanwhile is queued twice, and the first turn counts.
type pendingIO struct {
	toRead, toWrite atomic.Bool
	priorityUntil   atomic.Int64 // Unix nanoseconds
}

func (c *conn) enqueue(in *workers.Pool[*conn], pending *atomic.Bool) {
	pending.Store(true)
	until := c.priorityUntil.Load()
	in.Add(c, until != 0 && time.Now().UnixNano() < until)
}

// prioritize keeps an emergency from waiting behind an ordinary broadcast, or the replies to one.
func (c *conn) prioritize(now time.Time) {
	if c.priorityUntil.Swap(now.Add(priorityTime).UnixNano()) > now.UnixNano() {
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
