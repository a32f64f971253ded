// Package gateway connects devices that are too small for MQTT. They speak CoAP
// to the gateway, which acts for them all over one connection.
//
// It owns the local listeners, and the buffer that holds readings and replies
// while the server is out of reach. Commands stay in the server's mailbox until
// the device replies, and what they mean is left to the device.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/kingfleet/kingfleet/device-agent/internal/clock"
	"github.com/kingfleet/kingfleet/device-agent/internal/uplink"
)

const keepAlive = 30 * time.Second

type gateway struct {
	config  Config
	log     *slog.Logger
	clock   clock.Clock
	buffer  *buffer
	devices map[string]*device
	session atomic.Pointer[uplink.Session] // nil while the server is out of reach

	complain rate.Sometimes // of a buffer that takes nothing

	mu        sync.Mutex
	observers map[*device]*observer
}

type device struct {
	Device
	mailbox
	refused atomic.Bool // by the server, when last asked
}

// Run serves the devices until ctx ends, and then returns nil. An unreachable
// server or a refused login is logged and tried again. Only a bad [Config], or
// an address or buffer that cannot be opened, is an error.
func Run(ctx context.Context, config Config) (err error) {
	config.BufferBytes = cmp.Or(config.BufferBytes, defaultBufferBytes)
	server, err := uplink.ParseAddress(config.Server)
	if err := cmp.Or(err, config.check()); err != nil {
		return err
	}
	if uplink.IsHTTP(server) {
		return fmt.Errorf("gateway %s cannot poll over HTTP; give an MQTT or WebSocket address", config.ID)
	}
	g := &gateway{
		config:    config,
		log:       cmp.Or(config.Log, slog.Default()).With("gateway", config.ID),
		devices:   make(map[string]*device, len(config.Devices)),
		observers: map[*device]*observer{},
		complain:  rate.Sometimes{Interval: time.Minute},
	}
	for _, d := range config.Devices {
		g.devices[d.ID] = &device{Device: d}
	}
	if g.buffer, err = openBuffer(config.Buffer, config.BufferBytes, &g.clock); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, g.buffer.close()) }()
	if err := g.recallReplies(); err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	if config.CoAP != "" {
		group.Go(func() error { return g.serveCoAP(ctx) })
	}
	if config.CoAPS != "" {
		group.Go(func() error { return g.serveCoAPS(ctx) })
	}
	route := &uplink.Route{Server: server, Dial: new(net.Dialer).DialContext, TLS: config.TLS, KeepAlive: keepAlive}
	uplink.Keep(ctx, g.log, func() (time.Duration, error) { return g.connect(ctx, route) })
	return group.Wait()
}

// recallReplies keeps a command from being offered again while its reply is in the buffer.
func (g *gateway) recallReplies() error {
	return g.buffer.scan(uplink.Replies, 0, func(r record) bool {
		if id, err := repliedTo(r.Payload); err == nil && g.devices[r.Device] != nil {
			g.devices[r.Device].settle(id)
		}
		return true
	})
}
