package broker

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/kingfleet/kingfleet/broker/internal/wire"
	"github.com/kingfleet/kingfleet/internal/fleet"
)

// A device's topics, under devices/{id}/.
const (
	commandsTopic  = "commands"
	timeTopic      = "time"
	repliesTopic   = "replies"
	telemetryTopic = "telemetry"
)

// subscribeFailure is the only refusal that a 3.1.1 SUBACK has (§3.9.3).
const subscribeFailure = 0x80

// ownTopic returns the last level of one of the device's own topics, and "" for any other.
func (c *conn) ownTopic(topic string) string {
	if level, own := strings.CutPrefix(topic, c.topics); own && c.device != nil {
		return level
	}
	return ""
}

func (c *conn) takePublish(pk *packets.Packet) error {
	m, err := c.admit(pk)
	if err != nil {
		return err
	}
	switch c.ownTopic(pk.TopicName) {
	case telemetryTopic:
		c.takeReadings(m, pk.Payload)
	case repliesTopic:
		c.takeReply(m, pk.Payload)
	default:
		c.trace(fleet.TraceRefused, fmt.Sprintf("publish to %.200q; use %s%s or %[2]s%[4]s", pk.TopicName, c.topics, telemetryTopic, repliesTopic))
		if c.version != wire.V5 || m.qos == 0 {
			return errForbidden // there is no other way to say no (3.1.1 §3.3.5)
		}
		m.refusal = packets.ErrNotAuthorized.Code
		m.settle()
	}
	return nil
}

// reportUnreadable tells of a message that is acknowledged unstored, so that it stops coming.
func (c *conn) reportUnreadable(why error) {
	c.broker.metrics.unreadable.Inc()
	c.trace(fleet.TraceUnreadable, why.Error())
}

func (c *conn) subscribe(pk *packets.Packet) {
	// One hold of the lock keeps the SUBACK ahead of the first command.
	c.mu.Lock()
	defer c.mu.Unlock()
	codes := make([]byte, len(pk.Filters))
	wantsTime := false
	for i, filter := range pk.Filters {
		switch topic := c.ownTopic(filter.Filter); {
		case topic == commandsTopic:
			codes[i] = min(filter.Qos, 1)
			c.box.Open(filter.Qos > 0)
		case topic == timeTopic:
			wantsTime = true
		case c.device == nil && c.watch(filter.Filter):
		default:
			c.trace(fleet.TraceRefused, fmt.Sprintf("subscription to %.200q; use %s%s", filter.Filter, c.topics, commandsTopic))
			if codes[i] = subscribeFailure; c.version == wire.V5 {
				codes[i] = packets.ErrNotAuthorized.Code
			}
		}
	}
	c.sendLocked(&packets.Packet{FixedHeader: packets.FixedHeader{Type: packets.Suback}, PacketID: pk.PacketID, ReasonCodes: codes})
	if wantsTime {
		c.sendLocked(publishOnce(c.topics+timeTopic, strconv.AppendInt(nil, time.Now().Unix(), 10)))
	}
}

func (c *conn) unsubscribe(pk *packets.Packet) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, filter := range pk.Filters {
		delete(c.watching, filter.Filter)
		if c.ownTopic(filter.Filter) == commandsTopic {
			c.box.Close()
		}
	}
	codes := make([]byte, len(pk.Filters))
	c.sendLocked(&packets.Packet{FixedHeader: packets.FixedHeader{Type: packets.Unsuback}, PacketID: pk.PacketID, ReasonCodes: codes})
}

// publishOnce makes a PUBLISH at QoS 0.
func publishOnce(topic string, payload []byte) *packets.Packet {
	return &packets.Packet{FixedHeader: packets.FixedHeader{Type: packets.Publish}, TopicName: topic, Payload: payload}
}
