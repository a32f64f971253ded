package broker

import (
	"context"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet"
)

const (
	resendInterval = 500 * time.Millisecond
	sweepInterval  = time.Minute
)

// The resendList has the clients with commands unsent or unacknowledged. The timers visit no others.
type resendList struct {
	mu      sync.Mutex
	clients []*client
	wakeup  background.Wakeup // brings on a round ahead of its time
}

func (l *resendList) add(c *client) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.clients = append(l.clients, c)
}

func (l *resendList) take() []*client {
	l.mu.Lock()
	defer l.mu.Unlock()
	clients := l.clients
	l.clients = nil
	return clients
}

// runTimers does what no event prompts. It runs apart from follow, which may be waiting on a store that is down.
func (b *Broker) runTimers(ctx context.Context) {
	for rounds, sweeps := time.Tick(resendInterval), time.Tick(sweepInterval); ; {
		select {
		case <-rounds:
			if b.serving.Load().Lost(time.Now()) {
				b.endMoved()
			}
			b.promptResends()
		case <-b.resends.wakeup:
			b.promptResends()
		case now := <-sweeps:
			b.letters.DropExpired(now)
		case <-ctx.Done():
			return
		}
	}
}

// promptResends prompts clients to send or resend. Those with more to do join the list again.
func (b *Broker) promptResends() {
	now := time.Now()
	for _, c := range b.resends.take() {
		c.mu.Lock()
		c.onResendList = false
		c.prompt(now)
		c.mu.Unlock()
	}
}

// endMoved ends the clients whose slots are gone.
func (b *Broker) endMoved() {
	now := time.Now()
	for _, c := range b.clients.all() {
		c.endIfSlotMoved(now)
	}
}

// ownsLease reports whether a lease is still this node's, as far as it knows.
func (b *Broker) ownsLease(lease fleet.Lease, now time.Time) bool {
	serving := b.serving.Load()
	return serving.Epochs[lease.Slot] == lease.Epoch && !serving.Lost(now)
}
