package parking

import (
	"errors"
	"net"
)

// errIdle is what Read returns in place of waiting. crypto/tls keeps its state across a temporary error.
var errIdle net.Error = idleError{}

type idleError struct{}

func (idleError) Error() string   { return "nothing to read yet" }
func (idleError) Timeout() bool   { return false }
func (idleError) Temporary() bool { return true }

func (c *conn) Idle(peek func() error) bool {
	c.setPeeking(true)
	defer c.setPeeking(false)
	return errors.Is(peek(), errIdle)
}

func (c *conn) setPeeking(peeking bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.peeking = peeking
}

func (c *conn) Park(resume func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.resume = resume
	c.rouse()
}

// notify takes news from the poller, or none from a deadline's timer.
func (c *conn) notify(input, ending bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.input, c.ending = c.input || input, c.ending || ending
	c.rouse()
}

// rouse has whoever waits look again, and resumes a parked reader that has cause.
func (c *conn) rouse() {
	c.changed.Broadcast()
	switch resume := c.resume; {
	case resume == nil:
	case c.input || c.fd == closedFD || c.readBy.passed():
		c.resume = nil
		resume()
	default:
		c.readBy.arm(c)
	}
}
