package parking

import (
	"errors"
	"net"
	"time"

	"golang.org/x/sys/unix"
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

// notify takes the poller's events.
func (c *conn) notify(events uint32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ending = c.ending || events&(unix.EPOLLRDHUP|unix.EPOLLHUP|unix.EPOLLERR) != 0
	c.input = c.input || c.ending || events&unix.EPOLLIN != 0
	c.rouse()
}

func (c *conn) deadlinePassed() {
	c.mu.Lock()
	defer c.mu.Unlock()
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

// A deadline has a timer only once someone waits for it, as most reads and writes never do.
type deadline struct {
	at    time.Time // zero for none
	timer *time.Timer
}

func (d *deadline) set(t time.Time) {
	d.at = t
	d.disarm()
}

func (d *deadline) passed() bool { return !d.at.IsZero() && time.Until(d.at) <= 0 }

// arm has c roused when the deadline passes.
func (d *deadline) arm(c *conn) {
	switch {
	case d.at.IsZero():
	case d.timer == nil:
		d.timer = time.AfterFunc(time.Until(d.at), c.deadlinePassed)
	default:
		d.timer.Reset(time.Until(d.at))
	}
}

func (d *deadline) disarm() {
	if d.timer != nil {
		d.timer.Stop()
	}
}
