package scheduler

import (
	"sync"
	"time"
)

// A waitClock adds up the time in which a run waits for replies. A script may wait for several commands at once.
type waitClock struct {
	mu    sync.Mutex
	open  int
	since time.Time // when open last changed
	total time.Duration
}

func (c *waitClock) begin() (end func()) {
	c.add(1)
	return func() { c.add(-1) }
}

func (c *waitClock) elapsed() time.Duration { return c.add(0) }

func (c *waitClock) add(waits int) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if c.open > 0 {
		c.total += now.Sub(c.since)
	}
	c.open, c.since = c.open+waits, now
	return c.total
}

// untilSlow returns how much longer a run that began at a time may work before it raises an alert.
func (x *execution) untilSlow(began time.Time) time.Duration {
	left := time.Duration(x.spec.AlertAfter) - time.Since(began)
	if !x.spec.WaitIsSlow() {
		left += x.waits.elapsed()
	}
	return left
}
