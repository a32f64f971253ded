package broker

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/kingfleet/kingfleet/broker/internal/wire"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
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
	weight   int       // what it takes of the connection's own share of memory
	notUntil time.Time // set if its device is over its quota
	packetID uint16
	qos      byte
	repeat   bool // of a message at QoS 2 that has not been released
	refusal  byte // a v5 reason code, or 0
	settled  bool // guarded by from.mu
}

// inbound keeps a connection's acknowledgments in the order of its messages
// [MQTT-4.6.0-2], though readings and replies commit in different queues.
type inbound struct {
	unacknowledged []*message
	unreleased     *roaring.Bitmap // packet ids at QoS 2 that await their PUBREL; nil until there is one
	unstored       int32
	unstoredBytes  int32
	weight         int32
	delayed        int32 // stored messages that wait for their device's quota
	unrecorded     int32 // messages at QoS 2 that the session does not have yet

	// For the watch on withheld acknowledgments.
	watched, moved, blocked bool
	overruns                uint8
}

// awaitRoom waits until the connection may have one more message. The caller holds c.mu.
func (c *conn) awaitRoom(bulky bool) error {
	in, most := &c.inbound, c.limits
	for c.ended == nil && (int(in.unstored) >= most.unstored || len(in.unacknowledged) >= most.unacknowledged ||
		bulky && int(in.unstoredBytes) >= most.unstoredBytes) {
		c.roomMade.Wait()
	}
	in.blocked = false
	if c.ended != nil {
		return c.ended
	}
	return nil
}

// admit takes a message once there is room. A bulky one also needs room in bytes.
func (c *conn) admit(pk *packets.Packet, bulky bool) (*message, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.noteArrival(pk.FixedHeader.Qos)
	if err := c.awaitRoom(bulky); err != nil {
		return nil, err
	}
	in := &c.inbound
	m := &message{from: c, size: len(pk.Payload), packetID: pk.PacketID, qos: pk.FixedHeader.Qos}
	in.unstored++
	in.unstoredBytes += int32(m.size)
	if m.qos > 0 {
		in.unacknowledged = append(in.unacknowledged, m)
	}
	if m.qos == 2 {
		c.receiveOnce(m)
	}
	return m, nil
}

// fitsOwnShare reports whether a message's weight fits in what each connection may hold, whatever the others do.
func (m *message) fitsOwnShare(weight int) bool {
	c := m.from
	c.mu.Lock()
	defer c.mu.Unlock()
	if int(c.inbound.weight)+weight > ownShare {
		return false
	}
	m.weight = weight
	c.inbound.weight += int32(weight)
	return true
}

func (m *message) gone() bool { return m.from.gone() }

// settle lets the message be acknowledged.
func (m *message) settle() {
	if m.qos == 2 && !m.repeat && m.from.persistent {
		go m.record()
	} else {
		m.settleInTime()
	}
}

// settleInTime holds the acknowledgment back while the device is over its quota.
func (m *message) settleInTime() {
	c := m.from
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inbound.unstoredBytes -= int32(m.size)
	c.inbound.weight -= int32(m.weight)
	if m.notUntil.IsZero() {
		m.settleLocked()
		return
	}
	c.roomMade.Signal()
	c.inbound.delayed++
	time.AfterFunc(time.Until(m.notUntil), func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.inbound.delayed--
		m.settleLocked()
	})
}

func (m *message) settleLocked() {
	c, in := m.from, &m.from.inbound
	m.settled = true
	in.unstored--
	c.roomMade.Signal()
	if m.qos > 0 && in.unacknowledged[0].settled {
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
		if m.qos == 2 && m.refusal != 0 && version == wire.V5 {
			in.unreleased.Remove(uint32(m.packetID)) // no PUBREL follows a refusal [MQTT-4.3.3-9]
		}
		wire.Encode(out, &pk)
		ready++
	}
	in.unacknowledged = slices.Delete(in.unacknowledged, 0, ready)
	in.moved = in.moved || ready > 0
}

const (
	alertUnstorable alert.Kind = "unstorable"

	maxAlertExcerpt = 1024
)

// setAside tells staff of what a device sent and the store will never take. It may then be
// acknowledged, or it would come again for ever, and hold up all that is behind it.
func (b *Broker) setAside(ctx context.Context, device fleet.DeviceNumber, what string, cause error) error {
	id := b.config.Registry.At(device).ID
	incident := alert.Alert{Kind: alertUnstorable, Device: id}.Incident(time.Now(), "a message was set aside, and is in the server's log (%s): %s",
		fleet.Printable(cause.Error(), maxAlertExcerpt), fleet.Printable(what, maxAlertExcerpt))
	if err := b.config.Store.RaiseAlert(ctx, incident); err != nil {
		return err
	}
	b.config.Log.Error("set aside a message that cannot be stored", "device", id, "message", what, "error", cause)
	b.reportUnreadable(device, incident.Message)
	return nil
}
