package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/device-agent/internal/clock"
	"github.com/kingfleet/kingfleet/device-agent/internal/uplink"
)

var errNotAssigned = errors.New("the server does not let this gateway act for the device; assign it to the gateway")

// A Gateway is one identity and one MQTT connection, shared by the agents that
// name it in their [Config]. The server must have their devices assigned to it.
// For devices that speak CoAP and run no agent, see package gateway.
type Gateway struct {
	config Config
	clock  clock.Clock
	joins  chan *passenger // taken only while there is a connection

	mu     sync.Mutex
	aboard map[string]*passenger // by device id
}

// A passenger is one agent's share of one connection.
type passenger struct {
	id      string
	in      inbox
	session *uplink.Session
	seated  chan error
}

// NewGateway returns a gateway that has not yet connected. config is the
// gateway's own, and needs no Journal.
func NewGateway(config Config) *Gateway {
	return &Gateway{config: config.withDefaults(), joins: make(chan *passenger), aboard: map[string]*passenger{}}
}

// Run keeps the gateway connected until ctx ends, and then returns nil. Only a
// bad [Config] is an error.
func (g *Gateway) Run(ctx context.Context) error {
	l, err := newLink(g.config)
	if err != nil {
		return err
	}
	if uplink.IsHTTP(l.route.Server) {
		return fmt.Errorf("gateway %s cannot poll over HTTP; give an MQTT or WebSocket address", g.config.ID)
	}
	uplink.Keep(ctx, g.config.Log, func() (time.Duration, error) { return g.serve(ctx, l) })
	return nil
}

func (g *Gateway) serve(ctx context.Context, l *link) (time.Duration, error) {
	g.clock.Doubt()
	var s *uplink.Session
	_, err := l.logIn(ctx, func(as credentials) (_ *connection, err error) {
		if s, err = l.route.Connect(ctx, as.id, as.secret, uplink.Inbox{Time: g.clock.Observe, Command: g.receive}); err != nil {
			return nil, err
		}
		return &connection{life: s.Life, end: s.End}, nil
	})
	if err != nil {
		return 0, err
	}
	defer s.Close()
	since := time.Now()
	g.config.OnConnect()
	for err == nil {
		select {
		case p := <-g.joins:
			err = g.seat(ctx, s, p)
		case <-s.Life.Done():
			err = context.Cause(s.Life)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return time.Since(since), err
}

// seat subscribes first, and all who wait behind it, together.
func (g *Gateway) seat(ctx context.Context, s *uplink.Session, first *passenger) error {
	party := []*passenger{first}
	for waiting := true; waiting; {
		select {
		case p := <-g.joins:
			party = append(party, p)
		default:
			waiting = false
		}
	}
	ids := make([]string, len(party))
	g.mu.Lock()
	for i, p := range party {
		ids[i], p.session, g.aboard[p.id] = p.id, s, p
	}
	g.mu.Unlock()
	refused, err := s.Subscribe(ctx, ids...)
	for _, p := range party {
		if slices.Contains(refused, p.id) {
			p.seated <- errNotAssigned
		} else {
			p.seated <- err
		}
	}
	return err
}

func (g *Gateway) receive(device string, payload []byte) bool {
	g.mu.Lock()
	p := g.aboard[device]
	g.mu.Unlock()
	return p != nil && p.in.receive(payload)
}

func (g *Gateway) transport(id string) transport {
	return func(ctx context.Context, in inbox) (*connection, error) {
		p := &passenger{id: id, in: in, seated: make(chan error, 1)}
		select {
		case g.joins <- p:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if err := <-p.seated; err != nil {
			g.leave(p)
			return nil, err
		}
		in.receiveTime(g.clock.Now())
		life, end := context.WithCancelCause(p.session.Life)
		return &connection{
			life: life,
			end:  end,
			send: func(topic string, payload []byte) uplink.Receipt { return p.session.Publish(id, topic, payload) },
			close: func() {
				end(net.ErrClosed)
				g.leave(p)
				_ = p.session.Unsubscribe(ctx, id) // if it fails, the session is over too
			},
		}, nil
	}
}

func (g *Gateway) leave(p *passenger) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.aboard[p.id] == p {
		delete(g.aboard, p.id)
	}
}
