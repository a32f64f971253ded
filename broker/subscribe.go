package broker

import (
	"context"
	"strconv"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/kingfleet/kingfleet/broker/internal/wire"
)

// subscribeFailure is the only refusal that a 3.1.1 SUBACK has (§3.9.3).
const subscribeFailure = 0x80

func (c *conn) subscribe(ctx context.Context, pk *packets.Packet) {
	b := c.broker
	codes := make([]byte, len(pk.Filters))
	sessions := make([]*session, len(pk.Filters))
	var notices []*packets.Packet
	for i, filter := range pk.Filters {
		switch device, level := c.route(ctx, filter.Filter); {
		case level == commandsTopic:
			codes[i], sessions[i] = min(filter.Qos, 1), b.roster.attach(&c.client, device)
			if latest := b.config.Registry.At(device.Number); c.isGateway() && latest != device {
				b.deviceChanged(latest) // the change may have missed us on the roster
			}
		case level == timeTopic:
			notices = append(notices, publishOnce(filter.Filter, strconv.AppendInt(nil, time.Now().Unix(), 10)))
		case level == ownerTopic:
			if c.relayed && b.config.Advertised != "" {
				notices = append(notices, publishOnce(filter.Filter, []byte(b.config.Advertised)))
			}
		case c.device == nil && c.watch(filter.Filter):
		default:
			b.metrics.refusedSubscriptions.Inc()
			c.traceForbidden("subscription", filter.Filter, commandsTopic)
			if codes[i] = subscribeFailure; c.version == wire.V5 {
				codes[i] = packets.ErrNotAuthorized.Code
			}
		}
	}
	b.traces.news.ring() // a gateway's devices come online without a trace event

	// One hold of the lock keeps the SUBACK ahead of the first command.
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, s := range sessions {
		if s != nil {
			c.mail.Open(&s.Box, codes[i] > 0)
		}
	}
	c.sendLocked(&packets.Packet{FixedHeader: packets.FixedHeader{Type: packets.Suback}, PacketID: pk.PacketID, ReasonCodes: codes})
	for _, notice := range notices {
		c.sendLocked(notice)
	}
	c.prompt(time.Now())
}

func (c *conn) unsubscribe(ctx context.Context, pk *packets.Packet) {
	b := c.broker
	var sessions []*session
	for _, filter := range pk.Filters {
		if device, level := c.route(ctx, filter.Filter); level == commandsTopic {
			if s := b.roster.session(device.Number); s != nil && s.client == &c.client {
				sessions = append(sessions, s)
			}
		}
	}
	if c.isGateway() {
		for _, s := range sessions {
			b.roster.markOffline(s)
		}
		b.traces.news.ring()
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range sessions {
		s.Close()
	}
	for _, filter := range pk.Filters {
		delete(c.watching, filter.Filter)
	}
	codes := make([]byte, len(pk.Filters))
	c.sendLocked(&packets.Packet{FixedHeader: packets.FixedHeader{Type: packets.Unsuback}, PacketID: pk.PacketID, ReasonCodes: codes})
}
