package node

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/handshake"
	"github.com/kingfleet/kingfleet/internal/background"
)

const certificatePoll = time.Second

// A certificate is the last good pair that its two files held.
type certificate struct {
	certFile, keyFile string
	current           atomic.Pointer[tls.Certificate]
}

func (c *certificate) load() error {
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err != nil {
		return fmt.Errorf("--tls-cert and --tls-key must be PEM files of a certificate and its key: %w", err)
	}
	c.current.Store(&pair)
	return nil
}

func (c *certificate) secure(listener net.Listener) net.Listener {
	return handshake.Listen(listener, c.current.Load)
}

func (n *Node) reloadCertificate(ctx context.Context) error {
	if n.listeners.certificate == nil {
		return nil
	}
	return background.Repeat(n.config.Log, "reload the certificate, so the last good one is served", certificatePoll,
		func(context.Context) error { return n.listeners.certificate.load() })(ctx)
}
