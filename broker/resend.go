package broker

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/broker/internal/mailbox"
	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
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

const traceUnacknowledged device.TraceKind = "unacknowledged"

// smallBuffer is the default of Arduino's PubSubClient, which drops a larger packet without a word.
const smallBuffer = 256

// traceOverdue reports each command that has gone without a PUBACK. The caller holds c.mu.
func (c *conn) traceOverdue(now time.Time) {
	overdue, sentAt := c.mail.NewlyOverdue(now)
	for i, t := range overdue {
		var packet bytes.Buffer
		c.encodeCommand(&packet, t, sentAt[i]) // the spelling of sent_at varies in length
		c.broker.traceSilence(t, packet.Len(), "no PUBACK")
	}
}

// expectReply reports a command at QoS 0 that gets no reply, which is the only sign that it was dropped.
func (b *Broker) expectReply(t mailbox.Transmission, size int) {
	time.AfterFunc(b.config.ResendAfter, func() {
		if b.letters.Unanswered(t.Box.Device.Number, t.Letter) {
			b.traceSilence(t, size, "no reply")
		}
	})
}

func (b *Broker) traceSilence(t mailbox.Transmission, size int, what string) {
	detail := fmt.Sprintf("command %s is unacknowledged: %s within %v to a packet of %d bytes", t.Letter.ID, what, b.config.ResendAfter, size)
	if size > smallBuffer {
		detail += fmt.Sprintf("; check that the firmware's MQTT buffer holds that much, as PubSubClient's has %d unless it is raised", smallBuffer)
	}
	b.traces.Add(t.Box.Device.Number, traceUnacknowledged, detail)
}
