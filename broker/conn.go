package broker

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"
	"golang.org/x/time/rate"

	"github.com/kingfleet/kingfleet/broker/internal/mailbox"
	"github.com/kingfleet/kingfleet/broker/internal/wire"
	"github.com/kingfleet/kingfleet/internal/fleet"
)

// A conn is one client: a device, or a watcher of the statistics.
type conn struct {
	broker *Broker
	socket net.Conn
	in     *bufio.Reader
	pace   *rate.Limiter

	// Set at login.
	version   byte
	keepAlive time.Duration
	maxPacket int           // that the client takes; 0 if it names none
	device    *fleet.Device // nil for a watcher
	lease     fleet.Lease
	topics    string // the prefix of the device's topics

	mu       sync.Mutex
	roomMade sync.Cond
	ended    *cause
	writing  bool
	unsent   bytes.Buffer // encoded packets that go before any command
	box      *mailbox.Box
	inbound  inbound
	watching map[string]bool // a watcher's topic filters
}

// serve runs a connection from its first byte to its last.
func (b *Broker) serve(ctx context.Context, socket net.Conn, relayed bool) {
	c := &conn{
		broker: b,
		socket: socket,
		in:     bufio.NewReaderSize(socket, readBufferBytes),
		pace:   rate.NewLimiter(messagesPerSecond, messagesPerSecond),
	}
	c.roomMade.L = &c.mu
	defer context.AfterFunc(ctx, func() { c.end(errShutdown) })()

	err := c.login(ctx, relayed)
	for err == nil {
		err = c.readPacket(ctx)
	}
	reason := c.end(causeOf(err))
	b.metrics.disconnects.WithLabelValues(reason.name).Inc()
	if c.device == nil {
		b.watchers.remove(c)
		return
	}
	b.roster.remove(c)
	c.trace(fleet.TraceDisconnected, reason.text)
}

func (c *conn) readPacket(ctx context.Context) error {
	var deadline time.Time
	if c.keepAlive > 0 {
		deadline = time.Now().Add(c.keepAlive * 3 / 2) // MQTT 5 §3.1.2.10
	}
	if err := c.socket.SetReadDeadline(deadline); err != nil {
		return err
	}
	frame, err := wire.ReadFrame(c.in, maxPacketBytes)
	if err != nil {
		return err
	}
	if frame.Header.Type != packets.Puback && !c.pace.Allow() {
		if err := c.pace.Wait(ctx); err != nil {
			return errShutdown
		}
	}
	return c.handle(frame)
}

func (c *conn) handle(frame wire.Frame) error {
	var pk packets.Packet
	if err := frame.Decode(&pk, c.version); err != nil {
		return err
	}
	switch pk.FixedHeader.Type {
	case packets.Publish:
		return c.takePublish(&pk)
	case packets.Puback:
		c.takePuback(&pk)
	case packets.Subscribe:
		c.subscribe(&pk)
	case packets.Unsubscribe:
		c.unsubscribe(&pk)
	case packets.Pubrel:
		c.answer(&pk, packets.Pubcomp)
	case packets.Pingreq:
		c.answer(&pk, packets.Pingresp)
	case packets.Disconnect:
		return errGoodbye
	default:
		return fmt.Errorf("%w: a second CONNECT", wire.ErrMalformed)
	}
	return nil
}

// end closes the connection without waiting, and returns the first cause given.
func (c *conn) end(why *cause) *cause {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.endLocked(why)
}

func (c *conn) endLocked(why *cause) *cause {
	if c.ended != nil {
		return c.ended
	}
	c.ended = why
	c.roomMade.Broadcast()
	if c.version == wire.V5 && why.code != 0 {
		c.encode(&packets.Packet{FixedHeader: packets.FixedHeader{Type: packets.Disconnect}, ReasonCode: why.code})
	}
	_ = c.socket.SetWriteDeadline(time.Now().Add(farewellTimeout)) // hurries a write under way
	c.wakeWriter()
	return why
}

func (c *conn) hasEnded() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.ended != nil
}

func (c *conn) trace(kind fleet.TraceKind, detail string) {
	if c.device != nil {
		c.broker.traces.add(c.device.Number, kind, detail)
	}
}
