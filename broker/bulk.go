package broker

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/kingfleet/kingfleet/broker/internal/budget"
	"github.com/kingfleet/kingfleet/broker/internal/ratelimit"
	"github.com/kingfleet/kingfleet/broker/internal/wire"
	"github.com/kingfleet/kingfleet/internal/fleet"
)

// noUnit has the share of gateways and watchers, so that a gateway's devices never wait behind a crowd of others.
const noUnit = ^fleet.ScaleUnit(0)

// reserve waits until the node has room for a packet that is over a connection's own share. Meanwhile
// the packet stays in the socket. Room is taken last, so that no one holds it through a wait of their own making.
func (c *conn) reserve(ctx context.Context, frame wire.Frame) (budget.Grant, error) {
	life := c.life(ctx)
	if frame.Header.Type == packets.Publish {
		c.mu.Lock()
		c.noteArrival(frame.Header.Qos)
		err := c.awaitRoom(true)
		c.mu.Unlock()
		if err != nil {
			return budget.Grant{}, err
		}
	}
	unit := noUnit
	if c.device != nil && !c.isGateway() {
		unit = c.device.ScaleUnit
		if _, err := c.broker.spend(func() context.Context { return life }, c.device, 0, ratelimit.MaxDebt); err != nil {
			return budget.Grant{}, err
		}
	}
	return c.broker.arriving.Take(life, unit, frame.Weight())
}

// readReserved reads a body for which room is held, and which must therefore keep coming.
func (c *conn) readReserved(frame *wire.Frame) error {
	c.bodyBy = time.Now().Add(bodyStall + time.Duration(frame.Header.Remaining)*time.Second/leastBytesPerSecond)
	err := frame.ReadBody(c.in)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return errSilent.saying("a large packet came too slowly; send smaller ones")
	}
	c.bodyBy, c.heard = time.Time{}, true
	_ = c.socket.SetReadDeadline(time.Time{}) // a closed socket fails the next read
	return err
}

// life returns a context that ends with the connection. Most never wait on one, and so have none.
func (c *conn) life(ctx context.Context) context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lifetime == nil {
		c.lifetime, c.endLife = context.WithCancel(ctx)
		if c.ended != nil {
			c.endLife()
		}
	}
	return c.lifetime
}

// awaitAnswersTaken stops reading from a client that asks and does not take the answers.
func (c *conn) awaitAnswersTaken() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.ended == nil && c.unsent.Len()+int(c.answering) > ownShare {
		c.roomMade.Wait()
	}
}
