package broker

import (
	"context"
	"fmt"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/kingfleet/kingfleet/broker/internal/mailbox"
	"github.com/kingfleet/kingfleet/broker/internal/wire"
	"github.com/kingfleet/kingfleet/internal/fleet"
)

// login reads the CONNECT, and admits, refuses or relays the client. Any client id
// is accepted, as a session belongs to the identity; and every session is clean,
// as all that lasts is in the store.
func (c *conn) login(ctx context.Context, relayed bool) error {
	if err := c.socket.SetReadDeadline(time.Now().Add(loginTimeout)); err != nil {
		return err
	}
	frame, err := wire.ReadFrame(c.in, maxConnectBytes)
	if err != nil {
		return err
	}
	if frame.Header.Type != packets.Connect {
		return errMalformed // [MQTT-3.1.0-1]
	}
	connect := new(packets.Packet)
	if err := frame.Decode(connect, 0); err != nil {
		return err
	}

	device, refusal := c.identify(ctx, connect)
	if refusal != nil {
		return c.refuse(connect, refusal)
	}
	if device == nil {
		c.welcome(connect, nil, fleet.Lease{})
		c.broker.watchers.add(c, string(connect.Connect.Password))
		return nil
	}

	lease, owner, err := c.broker.locate(ctx, device.Slot, relayed)
	switch {
	case err != nil:
		return c.refuse(connect, errUnavailable)
	case owner != nil:
		return c.relay(owner, frame)
	}
	c.welcome(connect, device, lease)
	c.broker.roster.add(c)
	// A revocation or a handover since the checks above would have missed us on the roster.
	c.broker.dropIfKeyChanged(c.broker.config.Registry.At(device.Number))
	c.endIfSlotMoved(time.Now())
	c.trace(fleet.TraceConnected, fmt.Sprintf("from %s to node %s", c.socket.RemoteAddr(), c.broker.config.Node))
	return nil
}

// identify returns the device that is logging in, or nil for the bearer of an API token.
func (c *conn) identify(ctx context.Context, connect *packets.Packet) (*fleet.Device, *cause) {
	switch code := connect.ConnectValidate(); {
	case code == packets.ErrProtocolViolationProtocolVersion || connect.ProtocolVersion < 4:
		return nil, errBadVersion
	case code != packets.CodeSuccess:
		return nil, errBadLogin
	case connect.Properties.AuthenticationMethod != "":
		return nil, errAuthMethod
	}

	b := c.broker
	id, secret := string(connect.Connect.Username), string(connect.Connect.Password)
	device := b.config.Registry.Find(id)
	if (device == nil || !device.KeyHash.Matches(secret)) && b.strangers.Allow() {
		// Another node may have enrolled it, or changed its key, since our last poll.
		ctx, cancel := context.WithTimeout(ctx, handoverPatience)
		defer cancel()
		if _, err := b.config.Registry.Sync(ctx); err != nil {
			return nil, errUnavailable
		}
		device = b.config.Registry.Find(id)
	}
	if device != nil && device.KeyHash.Matches(secret) {
		return device, nil
	}
	if _, err := b.config.Authenticate(ctx, secret); err == nil {
		return nil, nil
	}
	if device != nil {
		b.traces.add(device.Number, fleet.TraceRefused, fmt.Sprintf("login from %s with a wrong or revoked key", c.socket.RemoteAddr()))
	}
	return nil, errBadLogin
}

func (c *conn) refuse(connect *packets.Packet, why *cause) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	wire.Encode(&c.unsent, &packets.Packet{
		FixedHeader:     packets.FixedHeader{Type: packets.Connack},
		ProtocolVersion: connect.ProtocolVersion,
		ReasonCode:      why.connackCode(connect.ProtocolVersion),
	})
	return why
}

func (c *conn) welcome(connect *packets.Packet, device *fleet.Device, lease fleet.Lease) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.version = connect.ProtocolVersion
	c.keepAlive = time.Duration(connect.Connect.Keepalive) * time.Second
	c.maxPacket = int(connect.Properties.MaximumPacketSize)
	if device != nil {
		window := mailbox.MaxWindow
		if asked := connect.Properties.ReceiveMaximum; asked > 0 {
			window = int(asked)
		}
		c.device, c.lease, c.topics = device, lease, "devices/"+device.ID+"/"
		c.box = c.broker.letters.NewBox(device.Number, window, c.broker.config.ResendAfter)
	}

	connack := &packets.Packet{FixedHeader: packets.FixedHeader{Type: packets.Connack}}
	connack.Properties = packets.Properties{
		ReceiveMaximum:    maxUnstored,
		MaximumPacketSize: maxPacketBytes,
		// Each of these flags says that its value, zero, is meant.
		SessionExpiryIntervalFlag: true,
		SubIDAvailableFlag:        true,
		SharedSubAvailableFlag:    true,
	}
	if connect.Connect.ClientIdentifier == "" { // [MQTT-3.2.2-16]
		connack.Properties.AssignedClientID = fleet.NewKey()[:16]
	}
	c.sendLocked(connack)
}

// dropIfKeyChanged ends a connection that was made with a key that the device no longer has.
func (b *Broker) dropIfKeyChanged(device *fleet.Device) {
	if c := b.roster.find(device.Number); c != nil && c.device.KeyHash != device.KeyHash {
		c.end(errKeyEnded)
	}
}
