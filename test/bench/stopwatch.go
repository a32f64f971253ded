package main

import (
	"sync"
	"time"
)

// A stopwatch times readings, each of which is acknowledged in its link's order. A nil one does nothing.
type stopwatch struct {
	mu      sync.Mutex
	started map[*link][]time.Time
	waits   []time.Duration
}

func (s *stopwatch) start(k *link) {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.started[k] = append(s.started[k], time.Now())
	}
}

func (s *stopwatch) stop(k *link) {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.waits = append(s.waits, time.Since(s.started[k][0]))
		s.started[k] = s.started[k][1:]
	}
}

func (s *stopwatch) all() []time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.waits
}
