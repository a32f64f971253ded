package background

import (
	"context"
	"sync"
)

// A Wakeup wakes one goroutine, now or when it next waits. Calls that come meanwhile count as one.
type Wakeup chan struct{}

func NewWakeup() Wakeup { return make(Wakeup, 1) }

// Wake never blocks.
func (w Wakeup) Wake() {
	select {
	case w <- struct{}{}:
	default:
	}
}

// Wait returns at a call of Wake, or when ctx ends.
func (w Wakeup) Wait(ctx context.Context) {
	select {
	case <-w:
	case <-ctx.Done():
	}
}

// Changed lets a Wakeup bring on one of Rounds or Ticks.
func (w Wakeup) Changed() <-chan struct{} { return w }

// A Signal wakes everyone who waits for a change. The zero value is ready to use.
type Signal struct {
	mu   sync.Mutex
	next chan struct{}
}

// Changed returns a channel that closes at the next Notify. Take it before
// reading, so that no change falls between the read and the wait.
func (s *Signal) Changed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

// Notify announces a change.
func (s *Signal) Notify() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}
