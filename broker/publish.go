package broker

import (
	"context"
	"time"
	"unsafe"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/kingfleet/kingfleet/broker/internal/budget"
	"github.com/kingfleet/kingfleet/broker/internal/ratelimit"
	"github.com/kingfleet/kingfleet/broker/internal/wire"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

// weightOf is about the most memory that a payload takes once it is parsed.
func weightOf(payload []byte, readings int) int {
	return len(payload) + readings*int(unsafe.Sizeof(reading.Reading{}))
}

// takePublish acknowledges even what it cannot understand, so that it stops coming. The trace has the cause.
func (c *conn) takePublish(ctx context.Context, pk *packets.Packet) error {
	device, level := c.route(ctx, pk.TopicName)
	readings := 0
	if level == telemetryTopic {
		readings = ratelimit.CountReadings(pk.Payload)
	}
	cost := ratelimit.CostOf(pk.Payload, readings)
	m, err := c.admit(pk, cost > 0)
	switch {
	case err != nil:
		return err
	case level != telemetryTopic && level != repliesTopic:
		return c.forbid(m, pk.TopicName)
	case m.repeat:
		m.settle()
		return nil
	}

	b, life := c.broker, func() context.Context { return c.life(ctx) }
	if cost > 0 {
		debt, err := b.spend(life, device, cost, ratelimit.MaxDebt)
		if err != nil {
			return err
		}
		if debt > 0 {
			c.lastDue = ratelimit.DueAt(time.Now(), c.lastDue, cost, debt)
			m.notUntil = c.lastDue
		}
	}
	if level == repliesTopic {
		_ = b.takeReply(device, c.lease, pk.Payload, m)
		return nil
	}
	var room budget.Grant
	if weight := weightOf(pk.Payload, readings); !m.fitsOwnShare(weight) {
		if room, err = b.parsed.Take(life(), device.ScaleUnit, weight); err != nil {
			return err
		}
	}
	_ = b.takeReadings(device, pk.Payload, room, m)
	return nil
}

func (c *conn) forbid(m *message, topic string) error {
	c.traceForbidden("publish", topic, telemetryTopic, repliesTopic)
	// Closing is the only way to say no (3.1.1 §3.3.5), but a gateway would send
	// the message again at each login, and so cut off all its other devices.
	if (c.version != wire.V5 || m.qos == 0) && !c.isGateway() {
		return errForbidden
	}
	m.refusal = packets.ErrNotAuthorized.Code
	m.settle()
	return nil
}
