// Package clock keeps the server's time on a device or gateway whose own clock
// may be wrong.
package clock

import (
	"cmp"
	"sync"
	"time"
)

const (
	// tolerance is how far ahead of the server's word the clock may be and
	// stay as it is. That word is rounded to a second, and takes time to arrive.
	tolerance = 2 * time.Second

	// driftRatio allows for a clock that gains one part in this many.
	driftRatio = 1000

	// maxOutage is the longest gap in the system's time that is taken for a power cut.
	maxOutage = 30 * 24 * time.Hour
)

// A Clock tells the server's time. Once set, it runs on the monotonic clock, so
// changes to the system's time do not move it.
type Clock struct {
	mu     sync.Mutex
	local  time.Time // a reading of the system's clock; zero until set
	server time.Time // the server's time at that moment
	heard  time.Time // when the server last gave the time on this connection
	told   bool      // it has given it on any
}

// A Mark carries the time across a restart.
type Mark struct {
	Server time.Time `json:"server"`
	System time.Time `json:"system"`
}

// At returns the server's time at a moment read from time.Now.
func (c *Clock) At(local time.Time) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.convert(local)
}

func (c *Clock) convert(local time.Time) time.Time {
	return cmp.Or(c.server, local).Add(local.Sub(cmp.Or(c.local, local))).UTC()
}

// Observe takes a time that the server wrote. Delay makes such a time early,
// never late, so only the first on a connection may set the clock back by more
// than it could have drifted.
func (c *Clock) Observe(server time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	local := time.Now()
	own := c.convert(local)
	switch ahead := own.Sub(server); {
	case ahead >= 0 && ahead <= tolerance:
	case ahead < 0 || c.heard.IsZero():
		c.local, c.server = local, server
	default:
		c.local, c.server = local, own.Add(-min(ahead, local.Sub(c.heard)/driftRatio))
	}
	c.heard, c.told = local, true
}

// Told reports whether the server has given its time since the program started.
func (c *Clock) Told() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.told
}

// Doubt lets the server's next word set the clock in either direction.
func (c *Clock) Doubt() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.heard = time.Time{}
}

// Now returns the server's time.
func (c *Clock) Now() time.Time { return c.At(time.Now()) }

// Mark returns what Resume needs.
func (c *Clock) Mark() Mark {
	local := time.Now()
	return Mark{Server: c.At(local), System: local.UTC()}
}

// Resume sets the clock after a restart, from the last mark before it.
func (c *Clock) Resume(m Mark) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.local = time.Now()
	c.server = m.estimate(c.local.UTC())
}

// estimate returns the server's time, given the system's.
func (m Mark) estimate(system time.Time) time.Time {
	elapsed := system.Sub(m.System)
	switch {
	case m.Server.IsZero():
		return system
	case elapsed >= 0 && elapsed <= maxOutage:
		return m.Server.Add(elapsed)
	case system.After(m.Server): // the system's clock has been corrected, or the power was off for long
		return system
	default: // the system's clock lost its time, so the length of the outage is unknown
		return m.Server
	}
}
