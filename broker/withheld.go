package broker

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/broker/internal/sessions"
	"github.com/kingfleet/kingfleet/broker/internal/wire"
)

const (
	// withheldAfter is how long without an acknowledgment counts as withholding it.
	withheldAfter = time.Second

	// maxOverruns is how many such times in a row a client may stay over its Receive Maximum.
	maxOverruns = 3
)

// noteArrival starts a watch on a connection whose message may wait for long. The caller holds c.mu.
func (c *conn) noteArrival(qos byte) {
	if qos == 0 {
		return
	}
	c.inbound.blocked = true // until it is admitted
	if !c.inbound.watched && (c.mayBeWaitingToSubscribe() || c.overReceiveMaximum()) {
		c.watchWithheld()
	}
}

func (c *conn) watchWithheld() {
	c.inbound.watched, c.inbound.moved = true, false
	time.AfterFunc(withheldAfter, c.checkWithheld)
}

// mayBeWaitingToSubscribe is for clients such as MQTT.js, which subscribe only once all that they sent again is acknowledged.
func (c *conn) mayBeWaitingToSubscribe() bool { return !c.subscribed && c.hasSession() }

// overReceiveMaximum reports whether a client of MQTT 5 has more messages under way than its CONNACK allowed [MQTT-3.3.4-7].
func (c *conn) overReceiveMaximum() bool {
	in := &c.inbound
	count := 0
	if in.blocked {
		count++
	}
	if in.unreleased != nil {
		count += int(in.unreleased.GetCardinality())
	}
	if c.version != wire.V5 || count+len(in.unacknowledged) <= c.limits.unstored {
		return false
	}
	for _, m := range in.unacknowledged {
		if m.qos == 1 {
			count++
		}
	}
	return count > c.limits.unstored
}

// checkWithheld acts only if the connection stands still. Some stock clients
// ignore Receive Maximum, and a backlog of theirs that is moving must get through.
func (c *conn) checkWithheld() {
	c.mu.Lock()
	defer c.mu.Unlock()
	in := &c.inbound
	if in.watched = false; c.ended != nil {
		return
	}
	waiting, over := len(in.unacknowledged) > 0 && c.mayBeWaitingToSubscribe(), c.overReceiveMaximum()
	if waiting && (!in.moved || in.delayed > 0) {
		c.subscribed, waiting = true, false
		go c.subscribeAsBefore()
	}
	if in.overruns++; !over || in.moved || in.delayed > 0 {
		in.overruns = 0
	}
	if in.overruns == maxOverruns {
		c.endLocked(errReceiveMaximum) // §3.3.4
	} else if waiting || over {
		c.watchWithheld()
	}
}

// subscribeAsBefore sends a client the commands that it has subscribed to on earlier connections.
func (c *conn) subscribeAsBefore() {
	state, err := c.broker.sessions.Edit(context.Background(), c.device.Number, func(*sessions.State) {})
	if err != nil {
		c.end(errUnavailable) // so that it tries again
		return
	}
	c.resubscribe(&state.Former, &state.AtQoS0)
}
