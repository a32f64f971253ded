package broker

import (
	"context"
	"io"
	"net"
	"time"

	"github.com/kingfleet/kingfleet/broker/internal/wire"
	"github.com/kingfleet/kingfleet/internal/fleet"
)

const handoverPoll = 20 * time.Millisecond

var errRelayEnded = &cause{"relay_ended", "a relayed connection ended", 0}

// locate returns this node's lease on a slot, or else a connection to the slot's
// owner. It waits out a handover, so that the device need not back off and retry.
// A connection that was relayed once is never relayed again.
func (b *Broker) locate(ctx context.Context, slot fleet.Slot, relayed bool) (fleet.Lease, net.Conn, error) {
	if lease, ok := b.serving.Load().Lease(slot, time.Now()); ok {
		return lease, nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, handoverPatience)
	defer cancel()
	for {
		if addr, ok := b.config.Peer(slot); ok && !relayed {
			if owner, err := new(net.Dialer).DialContext(ctx, "tcp", addr); err == nil {
				return fleet.Lease{}, owner, nil
			}
		}
		select {
		case <-time.After(handoverPoll):
		case <-ctx.Done():
			return fleet.Lease{}, nil, ctx.Err()
		}
		if lease, ok := b.serving.Load().Lease(slot, time.Now()); ok {
			return lease, nil, nil
		}
	}
}

// relay splices the client to its owner, which authenticates it afresh, until either side closes.
func (c *conn) relay(owner net.Conn, connect wire.Frame) error {
	defer owner.Close()
	if err := c.socket.SetReadDeadline(time.Time{}); err != nil {
		return err
	}
	if _, err := owner.Write(connect.Bytes()); err != nil {
		return err
	}
	c.broker.metrics.relayed.Inc()
	defer c.broker.metrics.relayed.Dec()
	go func() {
		_, _ = c.in.WriteTo(owner)
		// The owner reads the device's last packets, and then closes.
		_ = owner.(*net.TCPConn).CloseWrite()
		_ = owner.SetReadDeadline(time.Now().Add(farewellTimeout))
	}()
	_, _ = io.Copy(c.socket, owner)
	return errRelayEnded
}
