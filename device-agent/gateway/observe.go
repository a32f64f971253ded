package gateway

import (
	"bytes"
	"context"
	"hash/fnv"
	"time"

	"github.com/plgd-dev/go-coap/v3/message"
	"github.com/plgd-dev/go-coap/v3/message/codes"
	"github.com/plgd-dev/go-coap/v3/message/pool"
	"github.com/plgd-dev/go-coap/v3/mux"
)

const (
	// An observer is notified at least each heartbeat. One that has heard nothing
	// for maxAge knows that the gateway has lost it, and registers again.
	heartbeat = time.Minute
	maxAge    = 90 // seconds

	// The pace of RFC 7252 §4.8. Each try is a new offer, as RFC 7641 §4.5.2 allows.
	ackTimeout    = 2 * time.Second
	maxRetransmit = 4
)

// An observer is a device's registration for its commands (RFC 7641). It has one at most.
type observer struct {
	conn   mux.Conn
	token  message.Token
	format message.MediaType
	stop   context.CancelFunc
}

// observe notifies o of commands, from those in first on.
func (g *gateway) observe(d *device, o *observer, first offer) {
	ctx, stop := context.WithCancel(o.conn.Context())
	o.stop = stop
	g.mu.Lock()
	defer g.mu.Unlock()
	if old := g.observers[d]; old != nil {
		old.stop()
	}
	g.observers[d] = o
	go func() {
		g.keepNotifying(ctx, d, o, first)
		if ctx.Err() == nil {
			_ = o.conn.Close() // it has stopped answering
		}
		g.endObservers(func(other *observer) bool { return other == o })
	}()
}

func (g *gateway) endObservers(match func(*observer) bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for d, o := range g.observers {
		if match(o) {
			o.stop()
			delete(g.observers, d)
		}
	}
}

func (g *gateway) keepNotifying(ctx context.Context, d *device, o *observer, told offer) {
	beat := time.NewTimer(heartbeat)
	defer beat.Stop()
	for due, tries := false, 0; tries <= maxRetransmit && ctx.Err() == nil; {
		letters, changed := d.watch()
		if due || told.lacks(letters) || len(letters) == 0 {
			if next := g.offer(ctx, d, false); due || told.lacks(next.letters) {
				if due = o.notify(ctx, next, ackTimeout<<tries) != nil; due {
					tries++
					continue
				}
				told, tries = next, 0
				beat.Reset(heartbeat)
			}
		}
		select {
		case <-changed:
		case <-beat.C:
			due = true
		case <-ctx.Done():
		}
	}
}

// notify returns nil once the device has acknowledged.
func (o *observer) notify(ctx context.Context, commands offer, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	m := o.conn.AcquireMessage(ctx)
	defer o.conn.ReleaseMessage(m)
	m.SetType(message.Confirmable)
	m.SetToken(o.token)
	if err := commands.write(m, o.format); err != nil {
		return err
	}
	markAsNotification(m)
	return o.conn.WriteMessage(m)
}

// markAsNotification numbers m by the time, so that the numbers also rise from
// one registration to the next (RFC 7641 §4.4).
func markAsNotification(m *pool.Message) {
	const ticksWrapAt = 1 << 24
	m.SetObserve(uint32(time.Since(epoch) / (50 * time.Microsecond) % ticksWrapAt))
	m.SetOptionUint32(message.MaxAge, maxAge)
}

var epoch = time.Now()

// write makes m the representation of the commands. Its ETag tells a device that
// fetches blocks whether they belong together (RFC 7959 §2.4).
func (o offer) write(m *pool.Message, format message.MediaType) error {
	body, err := fromJSON(o.json(), format)
	if err != nil {
		return err
	}
	hash := fnv.New32a()
	hash.Write(body)
	m.SetCode(codes.Content)
	m.SetContentFormat(format)
	m.SetOptionBytes(message.ETag, hash.Sum(nil))
	m.SetOptionUint32(message.MaxAge, 0)
	m.SetBody(bytes.NewReader(body))
	return nil
}
