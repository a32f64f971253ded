package agent

import (
	"cmp"
	"sync"
	"time"
)

// clockTolerance is how far ahead of the server's word the clock may be and
// stay as it is. That word is rounded to a second, and takes time to arrive.
const clockTolerance = 2 * time.Second

// A clock tells the server's time. Once set, it runs on the monotonic clock, so
// changes to the system's time do not move it.
type clock struct {
	mu      sync.Mutex
	local   time.Time // a reading of the system's clock; zero until set
	server  time.Time // the server's time at that moment
	trusted bool      // the server has given the time on this connection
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
// never late, so only the first on a connection may set the clock back.
func (c *clock) observe(server time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	local := time.Now()
	if ahead := c.convert(local).Sub(server); ahead < 0 || !c.trusted && ahead > clockTolerance {
		c.local, c.server = local, server
	}
	c.trusted = true
}

// doubt lets the server's next word set the clock in either direction.
func (c *clock) doubt() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.trusted = false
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
