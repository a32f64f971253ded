package background

import "context"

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
