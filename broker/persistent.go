package broker

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/kingfleet/kingfleet/broker/internal/sessions"
	"github.com/kingfleet/kingfleet/broker/internal/wire"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

const (
	neverExpires = math.MaxUint32 // as a Session Expiry Interval

	// resumeAfter spares the many clients that subscribe again in any case from getting each command twice.
	resumeAfter = 200 * time.Millisecond

	// assumeAfter is longer, as a client that is told of no session is all but sure to subscribe.
	assumeAfter = 2 * time.Second
)

// hasSession is false for a watcher, and for a token that only sends, which must leave its device's session alone.
func (c *client) hasSession() bool { return c.device != nil && c.credential.Allows(device.ScopeListen) }

// openSession returns the state of a persistent session, or nil if the client wants none.
func (c *conn) openSession(ctx context.Context, connect *packets.Packet) (*sessions.State, error) {
	if !c.hasSession() {
		return nil, nil
	}
	b, client, resume := c.broker, fleet.HashKey(connect.Connect.ClientIdentifier), !connect.Connect.Clean
	if c.sessionExpiry = connect.Properties.SessionExpiryInterval; connect.ProtocolVersion != wire.V5 && resume {
		c.sessionExpiry = neverExpires
	}
	if !resume && c.sessionExpiry == 0 {
		b.sessions.Post(c.device.Number, func(s *sessions.State) { s.Discard(client) }) // [MQTT-3.1.2-4]
		return nil, nil
	}
	b.awaitRecords(c.device.Number)
	lasts := c.sessionExpiry > 0
	state, err := b.sessions.Edit(ctx, c.device.Number, func(s *sessions.State) {
		if s.Begin(client, resume, time.Now()); !lasts {
			s.Session.EndsAt = time.Now() // even if we never see the connection end
		}
	})
	if err == nil {
		c.persistent = true
		if !state.Session.Unreleased.IsEmpty() {
			c.inbound.unreleased = state.Session.Unreleased.Clone()
		}
	}
	return state, err
}

// resumeSession gives a client its session's subscriptions [MQTT-3.1.2-5].
//
// A device may count on one that we never had: made before an upgrade or a restore, or under another client id.
// Much firmware ignores Session Present, so the server assigns it its commands (§4.5), unless it has unsubscribed.
func (c *conn) resumeSession(state *sessions.State, clean bool) {
	subscribed := &state.Session.Subscribed
	if !clean && !c.isGateway() && !state.Session.Unsubscribed {
		subscribed.Add(c.device.Number)
	}
	if subscribed.IsEmpty() {
		return
	}
	c.resumption = sync.OnceFunc(func() { c.resubscribe(subscribed, &state.AtQoS0) })
	if state.Resumed {
		time.AfterFunc(resumeAfter, c.resumption)
	} else {
		time.AfterFunc(assumeAfter, c.resumption)
	}
}

// resubscribe opens the mailboxes of those devices that the client may still act for, and has not subscribed to.
func (c *conn) resubscribe(devices, atQoS0 *sessions.Set) {
	b := c.broker
	for number := range roaring.Values(&devices.Bitmap) {
		device := b.config.Registry.At(number)
		if device == nil || c.isGateway() && !c.device.Carries(device) {
			continue
		}
		s := c.attach(device)
		c.mu.Lock()
		if c.subscribed = true; !s.IsOpen() {
			c.mail.Open(&s.Box, !atQoS0.Contains(number))
			c.prompt(time.Now())
		}
		c.mu.Unlock()
	}
	b.traces.PresenceChanged() // a gateway's devices come online without a trace event
}

// editSession waits for the store if the client will count on the change. So does a gateway, whose changes may be large.
func (c *conn) editSession(ctx context.Context, change func(*sessions.State)) error {
	if !c.persistent && !c.isGateway() {
		c.broker.sessions.Post(c.device.Number, change)
	} else if _, err := c.broker.sessions.Edit(ctx, c.device.Number, change); err != nil && c.persistent {
		return errUnavailable
	}
	return nil
}

// takeDisconnect returns why the connection ends.
func (c *conn) takeDisconnect(pk *packets.Packet) error {
	if p := &pk.Properties; p.SessionExpiryIntervalFlag && c.hasSession() {
		if c.sessionExpiry == 0 && p.SessionExpiryInterval > 0 {
			return errProtocol.saying("a DISCONNECT cannot keep a session that its CONNECT did not") // §3.14.2.2.2
		}
		c.sessionExpiry = p.SessionExpiryInterval
	}
	return errGoodbye
}

// closeSession starts the time for which a persistent session is kept [MQTT-3.1.2-23].
func (c *conn) closeSession(why *cause) {
	b, device := c.broker, c.device.Number
	if _, recorded := b.recorders.Load(device); recorded {
		time.AfterFunc(commitTimeout, func() { b.recorders.CompareAndDelete(device, c) })
	}
	// After a takeover, by a client or by a node, the session is another's.
	if c.sessionExpiry != neverExpires && why != errTakenOver && why != errSlotMoved {
		end := time.Now().Add(time.Duration(c.sessionExpiry) * time.Second)
		b.sessions.Post(device, func(s *sessions.State) { s.Session.EndsAt = end })
	}
}
