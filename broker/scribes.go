package broker

import (
	"bytes"
	"runtime"
	"sync"
)

const (
	// connsPerScribe is how many connections a scribe takes on at once, and how many must wait before another starts.
	connsPerScribe = 64

	// writesPerTurn keeps a busy gateway from holding a scribe.
	writesPerTurn = 2
)

// The scribes are a few goroutines that write for all plain sockets, so that a
// broadcast does not start one for each device. They never wait on a socket.
type scribes struct {
	mu      sync.Mutex
	waiting []*conn // each at most once
	working int
}

func (s *scribes) add(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting = append(s.waiting, c)
	if len(s.waiting) == s.working*connsPerScribe+1 && s.working < runtime.GOMAXPROCS(0) {
		s.working++
		go s.work()
	}
}

func (s *scribes) work() {
	out := writeBuffers.Get().(*bytes.Buffer)
	defer writeBuffers.Put(out)
	for conns := s.take(); len(conns) > 0; conns = s.take() {
		for _, c := range conns {
			if c.takeTurn(out) {
				s.add(c)
			}
		}
	}
}

// take returns the next connections. If there are none, the scribe must retire.
func (s *scribes) take() (conns []*conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.waiting) == 0 {
		s.waiting = nil
		s.working--
		return nil
	}
	count := min(len(s.waiting), connsPerScribe)
	conns, s.waiting = s.waiting[:count], s.waiting[count:]
	return conns
}

// takeTurn writes what the socket takes at once, and reports whether there may be more.
// A socket that is full or must be closed goes to a goroutine of its own.
func (c *conn) takeTurn(out *bytes.Buffer) (more bool) {
	for range writesPerTurn {
		ended := c.collect(out)
		if out.Len() == 0 && !ended {
			return false
		}
		if rest := out.Bytes()[tryWrite(c.plain, out.Bytes()):]; ended || len(rest) > 0 {
			go c.write(bytes.Clone(rest))
			return false
		}
	}
	return true
}
