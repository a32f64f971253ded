package broker

import "runtime"

// parsers gives large payloads half the cores, in the order of asking. Go runs goroutines in turn, so
// with hundreds parsing at once, each step of an emergency's way would wait behind them all.
type parsers chan struct{}

func newParsers() parsers { return make(parsers, max(1, runtime.GOMAXPROCS(0)/2)) }

// enter waits for a place, which a small payload does not need. Hold it through no other wait.
func (p parsers) enter(payload []byte) (leave func()) {
	if len(payload) <= freeReplyBytes {
		return func() {}
	}
	p <- struct{}{}
	return func() { <-p }
}
