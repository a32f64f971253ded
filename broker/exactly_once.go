package broker

import (
	"context"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/kingfleet/kingfleet/broker/internal/sessions"
)

// receiveOnce marks a message at QoS 2 as a repeat if its id awaits a PUBREL [MQTT-4.3.3-10]. The caller holds c.mu.
func (c *conn) receiveOnce(m *message) {
	in := &c.inbound
	if in.unreleased == nil {
		in.unreleased = roaring.New()
	}
	if m.repeat = !in.unreleased.CheckedAdd(uint32(m.packetID)); !m.repeat && c.persistent {
		in.unrecorded++
		c.broker.recorders.Store(c.device.Number, c)
	}
}

// record puts a stored message's id in the session, so that a repeat on a later connection is known for one.
func (m *message) record() {
	c := m.from
	if m.refusal == 0 {
		// After a failure, the worst is that a repeat is stored again.
		_, _ = c.broker.sessions.Edit(context.Background(), c.device.Number, func(s *sessions.State) { s.Session.Unreleased.Add(uint32(m.packetID)) })
	}
	c.mu.Lock()
	c.inbound.unrecorded--
	c.mu.Unlock()
	m.settleInTime()
}

// awaitRecords lets what a device's last connection sent reach the session, before the next one reads that.
func (b *Broker) awaitRecords(device uint32) {
	last, ok := b.recorders.LoadAndDelete(device)
	if !ok {
		return
	}
	c := last.(*conn)
	c.end(errTakenOver)
	recording := func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.inbound.unrecorded > 0
	}
	for giveUp := time.Now().Add(handoverTimeout); recording() && time.Now().Before(giveUp); {
		time.Sleep(handoverPoll)
	}
}

// release answers a PUBREL. The session forgets the id first, or the next message to have it would be taken for a repeat.
func (c *conn) release(ctx context.Context, pk *packets.Packet) error {
	id := pk.PacketID
	c.mu.Lock()
	known := c.inbound.unreleased != nil && c.inbound.unreleased.CheckedRemove(uint32(id))
	c.inbound.moved = true
	c.mu.Unlock()
	if known && c.persistent {
		if _, err := c.broker.sessions.Edit(ctx, c.device.Number, func(s *sessions.State) { s.Session.Unreleased.Remove(uint32(id)) }); err != nil {
			return errUnavailable
		}
	}
	*pk = packets.Packet{FixedHeader: packets.FixedHeader{Type: packets.Pubcomp}, PacketID: id}
	if !known {
		pk.ReasonCode = packets.ErrPacketIdentifierNotFound.Code // §3.7.2.1
	}
	c.send(pk)
	return nil
}
