package agent

import (
	"cmp"
	"sync"
	"time"
)

const (
	// clockTolerance is how far ahead of the server's word the clock may be and
	// stay as it is. That word is rounded to a second, and takes time to arrive.
	clockTolerance = 2 * time.Second

	// driftRatio allows for a clock that gains one part in this many.
	driftRatio = 1000
)

// A clock tells the server's time. Once set, it runs on the monotonic clock, so
// changes to the system's time do not move it.
type clock struct {
	mu     sync.Mutex
	local  time.Time // a reading of the system's clock; zero until set
	server time.Time // the server's time at that moment
	heard  time.Time // when the server last gave the time on this connection
}

// A clockMark carries the time across a restart.
type clockMark struct {
	Server time.Time `json:"server"`
	System time.Time `json:"system"`
}

// at returns the server's time at a moment read from time.Now.
func (c *clock) at(local time.Time) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.convert(local)
}

func (c *clock) convert(local time.Time) time.Time {
	return cmp.Or(c.server, local).Add(local.Sub(cmp.Or(c.local, local))).UTC()
}

// observe takes a time that the server wrote. Delay makes such a time early,
// never late, so only the first on a connection may set the clock back by more
// than it could have drifted.
func (c *clock) observe(server time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	local := time.Now()
	own := c.convert(local)
	switch ahead := own.Sub(server); {
	case ahead >= 0 && ahead <= clockTolerance:
	case ahead < 0 || c.heard.IsZero():
		c.local, c.server = local, server
	default:
		c.local, c.server = local, own.Add(-min(ahead, local.Sub(c.heard)/driftRatio))
	}
	c.heard = local
}

// doubt lets the server's next word set the clock in either direction.
func (c *clock) doubt() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.heard = time.Time{}
}

func (c *clock) mark() clockMark {
	local := time.Now()
	return clockMark{Server: c.at(local), System: local.UTC()}
}

// resume sets the clock after a restart, from the last mark before it.
func (c *clock) resume(m clockMark) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.local = time.Now()
	c.server = m.estimate(c.local.UTC())
}

// estimate returns the server's time, given the system's.
func (m clockMark) estimate(system time.Time) time.Time {
	elapsed := system.Sub(m.System)
	switch {
	case m.Server.IsZero():
		return system
	case elapsed >= 0 && elapsed <= maxLifetime:
		return m.Server.Add(elapsed)
	case system.After(m.Server): // the system's clock has been corrected, or the power was off for long
		return system
	default: // the system's clock lost its time, so the length of the outage is unknown
		return m.Server
	}
}
