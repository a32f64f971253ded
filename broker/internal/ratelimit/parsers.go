package ratelimit

import "runtime"

// Parsers gives large payloads half the cores, in the order of asking. Go runs goroutines in turn, so
// with hundreds parsing at once, each step of an emergency would wait behind them all.
type Parsers chan struct{}

func NewParsers() Parsers { return make(Parsers, max(1, runtime.GOMAXPROCS(0)/2)) }

// Enter waits for a place, which a small payload does not need. Hold it through no other wait.
func (p Parsers) Enter(payload []byte) (leave func()) {
	if len(payload) <= freeReplyBytes {
		return func() {}
	}
	p <- struct{}{}
	return func() { <-p }
}
