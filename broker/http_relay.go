package broker

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

const (
	peerIdleConns   = 256
	peerIdleTimeout = time.Minute
)

func newPeerTransport() *http.Transport {
	return &http.Transport{
		DialContext:           (&net.Dialer{Timeout: handoverTimeout}).DialContext,
		MaxIdleConnsPerHost:   peerIdleConns,
		IdleConnTimeout:       peerIdleTimeout,
		ResponseHeaderTimeout: maxPollWait + commitTimeout,
	}
}

// smallBuffers spares each relayed answer the proxy's own 32 KiB.
type smallBuffers struct{}

func (smallBuffers) Get() []byte { return make([]byte, deviceAllowance.commandsPerWrite) }
func (smallBuffers) Put([]byte)  {}

// atOwner runs serve if this node owns the device's slot, and otherwise passes the
// request to the owner, which authenticates it afresh. Both kinds are safe to repeat.
func (b *Broker) atOwner(r *request, serve func(fleet.Lease) error) error {
	lease, own, err := b.locate(r.Context(), r.device.Slot, r.relayed, func(_ context.Context, addr string) (answered bool) {
		answered = true
		proxy := httputil.ReverseProxy{
			Rewrite: func(p *httputil.ProxyRequest) {
				p.SetURL(&url.URL{Scheme: "http", Host: addr})
				if p.Out.Body != nil {
					p.Out.Body = io.NopCloser(bytes.NewReader(r.body))
				}
			},
			BufferPool:   smallBuffers{},
			Transport:    b.peerTransport,
			ErrorHandler: func(http.ResponseWriter, *http.Request, error) { answered = false },
			ErrorLog:     slog.NewLogLogger(b.config.Log.Handler(), slog.LevelDebug),
		}
		proxy.ServeHTTP(r.w, r.Request)
		return answered
	})
	if !own {
		return err
	}
	return serve(lease)
}

// servePeers takes both MQTT and HTTP from other nodes on one listener, until ctx ends.
func (b *Broker) servePeers(ctx context.Context, peers net.Listener) {
	requests := newHandoff()
	server := &http.Server{Handler: b.newHandler(true), ReadHeaderTimeout: loginTimeout, IdleTimeout: 2 * peerIdleTimeout}
	go func() { _ = server.Serve(requests) }() // it ends only by Close
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	defer server.Close()

	b.accept(ctx, peers, func(socket net.Conn) {
		peeked := &peekedConn{socket, bufio.NewReaderSize(socket, 1)}
		_ = socket.SetReadDeadline(time.Now().Add(handoverTimeout)) // a closed socket fails the read too
		switch first, err := peeked.in.Peek(1); {
		case err != nil:
			_ = socket.Close()
		case first[0]>>4 == packets.Connect:
			b.serve(ctx, peeked, true)
		default:
			requests.hand(peeked)
		}
	})
}

type peekedConn struct {
	net.Conn
	in *bufio.Reader
}

func (c *peekedConn) Read(p []byte) (int, error) { return c.in.Read(p) }

// NetConn lets the connection be parked.
func (c *peekedConn) NetConn() net.Conn { return c.Conn }
