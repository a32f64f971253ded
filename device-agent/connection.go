package agent

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/device-agent/internal/uplink"
)

// A transport opens a connection, and passes what arrives on it to in.
type transport func(ctx context.Context, in inbox) (*connection, error)

type inbox interface {
	receive(command []byte) (acknowledge bool)
	receiveTime(server time.Time)
}

// A connection carries messages to the server until its life ends.
type connection struct {
	life  context.Context
	end   context.CancelCauseFunc
	send  func(topic string, payload []byte) uplink.Receipt
	close func()
}

func (a *Agent) transport() (transport, error) {
	if g := a.config.Gateway; g != nil {
		return g.transport(a.config.ID), uplink.CheckID("device", a.config.ID)
	}
	l, err := a.link()
	if err != nil {
		return nil, err
	}
	return l.connect, nil
}

func (a *Agent) receiveTime(server time.Time) {
	a.clock.Observe(server)
	a.update(func(time.Time) {})
}

// serve runs one connection, and returns how long it lasted and why it ended.
func (a *Agent) serve(ctx context.Context, connect transport) (time.Duration, error) {
	a.clock.Doubt()
	conn, err := connect(ctx, a)
	if err != nil {
		return 0, err
	}
	defer conn.close()
	since := time.Now()
	a.config.OnConnect()
	err = (&sender{agent: a, conn: conn}).run(ctx)
	return time.Since(since), err
}
