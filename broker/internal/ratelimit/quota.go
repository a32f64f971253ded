// Package ratelimit says how much a device or a stranger may ask of a node, and who must wait.
package ratelimit

import (
	"bytes"
	"runtime"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// What a device may send, by all ways in together. Its credit is a backlog of 100,000 readings or 12.5 MiB.
const (
	ReadingsPerSecond = 1000
	BytesPerSecond    = 128 << 10
	quotaCredit       = 100 * time.Second

	// freeReplyBytes is the size up to which a reply costs nothing, so that a slowed device can answer an emergency.
	freeReplyBytes = 1 << 10

	// MaxDebt is how far past its credit an MQTT client is still read from. Up to there it is slowed by late
	// acknowledgments, which hold no memory, and let its replies, its pings and a gateway's other devices pass.
	MaxDebt = 2 * time.Minute

	retellAfter = time.Minute
)

// CountReadings is no less than the readings in a payload, and needs no parsing: each object counts.
func CountReadings(payload []byte) int {
	return min(bytes.Count(payload, []byte("{")), len(payload)/len("{},")+1)
}

// CostOf is how long a device's quota takes to pay for a message.
func CostOf(payload []byte, readings int) time.Duration {
	if readings == 0 && len(payload) <= freeReplyBytes {
		return 0
	}
	return max(time.Duration(readings)*time.Second/ReadingsPerSecond, time.Duration(len(payload))*time.Second/BytesPerSecond)
}

// Quotas paces each device by the generic cell rate algorithm, which needs only one time for each.
type Quotas struct {
	start time.Time

	mu       sync.Mutex
	paidUpAt []time.Duration // since start, by device number
	told     map[fleet.DeviceNumber]bool
	toldFrom time.Time
}

func NewQuotas() Quotas { return Quotas{start: time.Now()} }

// Charge returns how far past its credit a device was, and adds a cost unless that is over most.
func (q *Quotas) Charge(device fleet.DeviceNumber, cost, most time.Duration) (debt time.Duration) {
	now := time.Since(q.start)
	q.mu.Lock()
	defer q.mu.Unlock()
	if short := int(device) + 1 - len(q.paidUpAt); short > 0 {
		q.paidUpAt = append(q.paidUpAt, make([]time.Duration, short)...)
	}
	paidUpAt := max(q.paidUpAt[device], now)
	if debt = max(0, paidUpAt-now-quotaCredit); debt <= most {
		q.paidUpAt[device] = paidUpAt + cost
	}
	return debt
}

// DueAt returns when to acknowledge a message of a device in debt. It is at most its own cost after the connection's
// last, or a client that gives up and reconnects would only ever add to its debt, and never be acknowledged.
func DueAt(now, last time.Time, cost, debt time.Duration) time.Time {
	return now.Add(min(debt, max(0, last.Sub(now))+cost))
}

// ShouldTell reports whether staff have not been told of a device lately.
func (q *Quotas) ShouldTell(device fleet.DeviceNumber) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if time.Since(q.toldFrom) > retellAfter {
		q.told, q.toldFrom = make(map[fleet.DeviceNumber]bool), time.Now()
	}
	told := q.told[device]
	q.told[device] = true
	return !told
}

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
