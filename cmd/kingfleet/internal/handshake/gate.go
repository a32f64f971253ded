package handshake

import (
	"container/list"
	"sync"
	"time"
)

// A gate has a few places, and gives each to the newest who waits. Taking the oldest would
// spend a long queue's time on clients that have given up, and put a newcomer behind them all.
type gate struct {
	mu      sync.Mutex
	free    int
	waiting list.List // of channels, each closed to give it a place
}

// enter reports whether it got a place before either channel ended its wait.
func (g *gate) enter(timeout <-chan time.Time, closed <-chan struct{}) bool {
	g.mu.Lock()
	if g.free > 0 {
		g.free--
		g.mu.Unlock()
		return true
	}
	admitted := make(chan struct{})
	turn := g.waiting.PushFront(admitted)
	g.mu.Unlock()

	select {
	case <-admitted:
		return true
	case <-timeout:
	case <-closed:
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	select {
	case <-admitted:
		return true
	default:
		g.waiting.Remove(turn)
		return false
	}
}

func (g *gate) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if newest := g.waiting.Front(); newest != nil {
		close(g.waiting.Remove(newest).(chan struct{}))
	} else {
		g.free++
	}
}
