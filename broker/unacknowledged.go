package broker

import (
	"bytes"
	"fmt"
	"time"

	"github.com/kingfleet/kingfleet/broker/internal/mailbox"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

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

const traceUnacknowledged device.TraceKind = "unacknowledged"
