package broker

import (
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/devicetype"
)

const (
	// maxStall is how long receipts may wait with none stored before the node is not ready.
	maxStall = 5 * time.Second

	forgetInterval = time.Minute
)

// receiptQueues keeps the receipts of urgent commands apart from all others. Those
// of one command share a queue, so a device's replies are stored in their order.
type receiptQueues struct {
	urgent, routine *background.GroupCommit[pendingReceipt]

	mu          sync.RWMutex
	urgentUntil map[string]time.Time // by id; a letter would not do, as it leaves with the first reply
	forgotAt    time.Time
}

// Add queues a receipt, and waits for room if need be.
func (q *receiptQueues) Add(p pendingReceipt) {
	q.mu.RLock()
	_, urgent := q.urgentUntil[p.CommandID]
	q.mu.RUnlock()
	if urgent {
		q.urgent.Add(p)
	} else {
		q.routine.Add(p)
	}
}

// expect takes in commands before they are sent.
func (q *receiptQueues) expect(records []*command.Record, now time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, record := range records {
		if record.Priority == command.Emergency || record.Trait() == devicetype.Restores {
			q.urgentUntil[record.ID] = record.SendUntil(true)
		}
	}
	if now.Sub(q.forgotAt) > forgetInterval {
		q.forgotAt = now
		maps.DeleteFunc(q.urgentUntil, func(_ string, until time.Time) bool { return now.Sub(until) > forgetInterval })
	}
}

// Lag is that of the slower queue.
func (q *receiptQueues) Lag() time.Duration { return max(q.urgent.Lag(), q.routine.Lag()) }

// storing reports an error while the broker cannot store replies. Readings do not
// count: while only they fail, the node must stay in service for commands.
func (q *receiptQueues) storing() error {
	if stall := max(q.urgent.Stall(), q.routine.Stall()); stall > maxStall {
		return fmt.Errorf("no reply has been stored for %v; see the server's log", stall.Round(time.Second))
	}
	return nil
}
