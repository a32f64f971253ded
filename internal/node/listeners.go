package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"syscall"
	"time"
)

const (
	// tcpKeepAlive finds dead devices that use no MQTT keep-alive. Go's default
	// of 15 s would cost a large fleet more packets than its readings do.
	tcpKeepAlive = 5 * time.Minute

	httpHeaderTimeout = 10 * time.Second
	httpIdleTimeout   = 2 * time.Minute
	httpDrainTime     = 3 * time.Second
)

type listeners struct{ http, mqtt, peer net.Listener }

func (l *listeners) open(ctx context.Context, config *Config) (err error) {
	if l.http, err = listen(ctx, "--http", config.HTTP); err != nil {
		return err
	}
	if l.mqtt, err = listen(ctx, "--mqtt", config.MQTT); err != nil || !config.clustered() {
		return err
	}
	l.peer, err = listen(ctx, "--peer", config.Cluster.Peer)
	return err
}

func listen(ctx context.Context, flag, addr string) (net.Listener, error) {
	listener, err := (&net.ListenConfig{KeepAlive: tcpKeepAlive}).Listen(ctx, "tcp", addr)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("%s is taken by another program; stop it or choose another %s", addr, flag)
	case err != nil:
		return nil, fmt.Errorf("cannot listen on %s %s; give an address of this machine as host:port: %w", flag, addr, err)
	}
	return listener, nil
}

func (l *listeners) close() {
	for _, listener := range []net.Listener{l.http, l.mqtt, l.peer} {
		if listener != nil {
			_ = listener.Close() // its server may have closed it already
		}
	}
}

// HTTPAddr is the address of the API.
func (n *Node) HTTPAddr() string { return n.listeners.http.Addr().String() }

// MQTTAddr is the address to which devices connect.
func (n *Node) MQTTAddr() string { return n.listeners.mqtt.Addr().String() }

func (n *Node) serveHTTP(ctx context.Context) error {
	server := &http.Server{
		Handler:           n.handler,
		ReadHeaderTimeout: httpHeaderTimeout,
		IdleTimeout:       httpIdleTimeout,
		ErrorLog:          slog.NewLogLogger(n.config.Log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(n.listeners.http) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), httpDrainTime)
	defer cancel()
	if server.Shutdown(draining) != nil {
		return server.Close()
	}
	return nil
}
