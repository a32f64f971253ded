package broker

import (
	"bytes"
	"slices"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/kingfleet/kingfleet/broker/internal/wire"
)

// A sender waits for the commit of what it sent.
type sender interface {
	// settle is called once, after the commit.
	settle()

	// gone reports whether it has stopped waiting.
	gone() bool
}

// A message is a PUBLISH from a device, between its arrival and its acknowledgment.
type message struct {
	from     *conn
	size     int
	packetID uint16
	qos      byte
	refusal  byte // a v5 reason code, or 0
	settled  bool // guarded by from.mu
}

// inbound keeps a connection's acknowledgments in the order of its messages
// [MQTT-4.6.0-2], though readings and replies commit in different lanes.
type inbound struct {
	unacknowledged []*message
	unstored       int
	unstoredBytes  int
}

// admit waits until the connection has room for one more message.
func (c *conn) admit(pk *packets.Packet) (*message, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	in, most := &c.inbound, c.limits
	for c.ended == nil && (in.unstored >= most.unstored || in.unstoredBytes >= most.unstoredBytes || len(in.unacknowledged) >= most.unacknowledged) {
		c.roomMade.Wait()
	}
	if c.ended != nil {
		return nil, c.ended
	}
	m := &message{from: c, size: len(pk.Payload), packetID: pk.PacketID, qos: pk.FixedHeader.Qos}
	in.unstored++
	in.unstoredBytes += m.size
	if m.qos > 0 {
		in.unacknowledged = append(in.unacknowledged, m)
	}
	return m, nil
}

func (m *message) gone() bool { return m.from.gone() }

// settle lets the message be acknowledged.
func (m *message) settle() {
	c := m.from
	c.mu.Lock()
	defer c.mu.Unlock()
	m.settled = true
	c.inbound.unstored--
	c.inbound.unstoredBytes -= m.size
	c.roomMade.Signal()
	if m.qos > 0 && c.inbound.unacknowledged[0].settled {
		c.wake()
	}
}

// acknowledge encodes the acknowledgments whose turn has come.
func (in *inbound) acknowledge(out *bytes.Buffer, version byte) {
	ready := 0
	for _, m := range in.unacknowledged {
		if !m.settled {
			break
		}
		pk := packets.Packet{ProtocolVersion: version, PacketID: m.packetID, ReasonCode: m.refusal}
		if pk.FixedHeader.Type = packets.Puback; m.qos == 2 {
			pk.FixedHeader.Type = packets.Pubrec
		}
		wire.Encode(out, &pk)
		ready++
	}
	in.unacknowledged = slices.Delete(in.unacknowledged, 0, ready)
}
