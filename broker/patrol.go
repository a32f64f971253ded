package broker

import (
	"context"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet"
)

const (
	patrolInterval = 500 * time.Millisecond
	sweepInterval  = time.Minute
)

// The beat is the clients with commands unsent or unacknowledged. The patrol visits no others.
type beat struct {
	mu      sync.Mutex
	clients []*client
	hurry   background.Wakeup // calls the patrol ahead of its time
}

func (b *beat) add(c *client) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.clients = append(b.clients, c)
}

func (b *beat) take() []*client {
	b.mu.Lock()
	defer b.mu.Unlock()
	clients := b.clients
	b.clients = nil
	return clients
}

// patrol does what no event prompts. It runs apart from follow, which may be waiting on a store that is down.
func (b *Broker) patrol(ctx context.Context) {
	for rounds, sweeps := time.Tick(patrolInterval), time.Tick(sweepInterval); ; {
		select {
		case <-rounds:
			if b.serving.Load().Lost(time.Now()) {
				b.endMoved()
			}
			b.walkBeat()
		case <-b.beat.hurry:
			b.walkBeat()
		case now := <-sweeps:
			b.letters.DropExpired(now)
		case <-ctx.Done():
			return
		}
	}
}

// walkBeat prompts clients to send or resend. Those with more to do join the next beat.
func (b *Broker) walkBeat() {
	now := time.Now()
	for _, c := range b.beat.take() {
		c.mu.Lock()
		c.patrolled = false
		c.prompt(now)
		c.mu.Unlock()
	}
}

// endMoved ends the clients whose slots are gone.
func (b *Broker) endMoved() {
	now := time.Now()
	for _, c := range b.roster.all() {
		c.endIfSlotMoved(now)
	}
}

// holds reports whether a lease is still this node's, as far as it knows.
func (b *Broker) holds(lease fleet.Lease, now time.Time) bool {
	serving := b.serving.Load()
	return serving.Epochs[lease.Slot] == lease.Epoch && !serving.Lost(now)
}
