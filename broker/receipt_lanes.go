package broker

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

const (
	// maxStall is how long receipts may wait with none stored before the node is not ready.
	maxStall = 5 * time.Second

	forgetInterval = time.Minute
)

// receiptLanes keeps the receipts of urgent commands apart from all others. Those
// of one command share a lane, so a device's replies are stored in their order.
type receiptLanes struct {
	urgent, routine *background.GroupCommit[pendingReceipt]

	mu          sync.RWMutex
	urgentUntil map[string]time.Time // by id; a letter would not do, as it leaves with the first reply
	forgotAt    time.Time
}

// Add queues a receipt, and waits for room if need be.
func (l *receiptLanes) Add(p pendingReceipt) {
	l.mu.RLock()
	_, urgent := l.urgentUntil[p.CommandID]
	l.mu.RUnlock()
	if urgent {
		l.urgent.Add(p)
	} else {
		l.routine.Add(p)
	}
}

// expect takes in commands before they are sent.
func (l *receiptLanes) expect(records []*command.Record, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, record := range records {
		if record.Priority == command.Emergency || record.Trait() == command.Restores {
			l.urgentUntil[record.ID] = record.SendUntil(true)
		}
	}
	if now.Sub(l.forgotAt) > forgetInterval {
		l.forgotAt = now
		maps.DeleteFunc(l.urgentUntil, func(_ string, until time.Time) bool { return now.Sub(until) > forgetInterval })
	}
}

// Run commits until ctx ends.
func (l *receiptLanes) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { l.urgent.Run(ctx) })
	l.routine.Run(ctx)
	running.Wait()
}

// Lag is that of the slower lane.
func (l *receiptLanes) Lag() time.Duration { return max(l.urgent.Lag(), l.routine.Lag()) }

// storing reports an error while the broker cannot store replies. Readings do not
// count: while only they fail, the node must stay in service for commands.
func (l *receiptLanes) storing() error {
	if stall := max(l.urgent.Stall(), l.routine.Stall()); stall > maxStall {
		return fmt.Errorf("no reply has been stored for %v; see the server's log", stall.Round(time.Second))
	}
	return nil
}
