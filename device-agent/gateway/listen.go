package gateway

import (
	"context"
	"fmt"
	"time"

	piondtls "github.com/pion/dtls/v3"
	"github.com/plgd-dev/go-coap/v3/dtls"
	dtlsserver "github.com/plgd-dev/go-coap/v3/dtls/server"
	"github.com/plgd-dev/go-coap/v3/message"
	"github.com/plgd-dev/go-coap/v3/message/codes"
	"github.com/plgd-dev/go-coap/v3/message/pool"
	"github.com/plgd-dev/go-coap/v3/mux"
	coapnet "github.com/plgd-dev/go-coap/v3/net"
	"github.com/plgd-dev/go-coap/v3/net/blockwise"
	"github.com/plgd-dev/go-coap/v3/options"
	"github.com/plgd-dev/go-coap/v3/udp"
	"github.com/plgd-dev/go-coap/v3/udp/client"
	udpserver "github.com/plgd-dev/go-coap/v3/udp/server"
)

const (
	// idleTimeout ends a silent device's session. An observer's acknowledgments keep it.
	idleTimeout = 5 * time.Minute

	maxUploads = 4 // block-wise, from one device at once
)

type serverOption interface {
	udpserver.Option
	dtlsserver.Option
}

func (g *gateway) serverOptions(ctx context.Context) []serverOption {
	return []serverOption{
		options.WithContext(ctx),
		options.WithMux(mux.HandlerFunc(g.handle)),
		options.WithRequestMonitor(g.screen),
		options.WithErrors(func(err error) { g.log.Debug("CoAP", "error", err) }),
		options.WithInactivityMonitor(idleTimeout, func(conn *client.Conn) { _ = conn.Close() }),
		options.WithBlockwise(true, blockwise.SZX1024, transferTimeout),
		options.WithBlockwiseReceivingMessagesCacheMaxEntries(maxUploads),
		// The library must not repeat a notification, whose commands may have been withdrawn.
		options.WithTransmission(1, idleTimeout, 1),
	}
}

func (g *gateway) serveCoAP(ctx context.Context) error {
	listener, err := coapnet.NewListenUDP("udp", g.config.CoAP)
	if err != nil {
		return fmt.Errorf("listen for CoAP: %w", err)
	}
	defer listener.Close()
	var all []udpserver.Option
	for _, o := range g.serverOptions(ctx) {
		all = append(all, o)
	}
	g.log.Info("serving", "coap", listener.LocalAddr())
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	return udp.NewServer(all...).Serve(listener)
}

func (g *gateway) serveCoAPS(ctx context.Context) error {
	listener, err := listenDTLS(ctx, g.config.CoAPS,
		piondtls.WithPSK(g.keyOf),
		// The first is the one that every CoAP device has (RFC 7252 §9.1.3.1).
		piondtls.WithCipherSuites(piondtls.TLS_PSK_WITH_AES_128_CCM_8, piondtls.TLS_PSK_WITH_AES_128_CCM, piondtls.TLS_PSK_WITH_AES_128_GCM_SHA256),
	)
	if err != nil {
		return fmt.Errorf("listen for CoAP over DTLS: %w", err)
	}
	defer listener.Close()
	all := []dtlsserver.Option{options.WithOnNewConn(func(conn *client.Conn) {
		state, _ := conn.NetConn().(*piondtls.Conn).ConnectionState() // there is one after a handshake
		conn.RemoteAddr().(*association).establish(string(state.IdentityHint))
	})}
	for _, o := range g.serverOptions(ctx) {
		all = append(all, o)
	}
	g.log.Info("serving", "coaps", listener.socket.LocalAddr())
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	return dtls.NewServer(all...).Serve(listener)
}

func (g *gateway) keyOf(identity []byte) ([]byte, error) {
	if d := g.devices[string(identity)]; d != nil && d.Key != "" {
		return []byte(d.Key), nil
	}
	return nil, fmt.Errorf("no key for %.128q", identity)
}

// speaksFor reports whether the other end of conn may act as d.
func speaksFor(conn mux.Conn, d *device) bool {
	secured, ok := conn.NetConn().(*piondtls.Conn)
	if !ok {
		return d.Key == ""
	}
	state, ok := secured.ConnectionState()
	return ok && string(state.IdentityHint) == d.ID
}

// screen sees each message before the library does, which neither bounds a
// block-wise upload nor tells of a reset notification.
func (g *gateway) screen(conn *client.Conn, m *pool.Message) (drop bool, err error) {
	if m.Type() == message.Reset {
		g.endObservers(func(o *observer) bool { return o.conn == mux.Conn(conn) })
	}
	if blockOffset(m, message.Block1) < maxMessageBytes {
		return false, nil
	}
	refusal := conn.AcquireMessage(conn.Context())
	defer conn.ReleaseMessage(refusal)
	refusal.SetType(message.NonConfirmable)
	refusal.SetMessageID(conn.GetMessageID())
	if m.Type() == message.Confirmable {
		refusal.SetType(message.Acknowledgement)
		refusal.SetMessageID(m.MessageID())
	}
	refusal.SetToken(m.Token())
	refusal.SetCode(codes.RequestEntityTooLarge)
	refusal.SetOptionUint32(message.Size1, maxMessageBytes)
	// conn.WriteMessage would wait for an acknowledgment, which only this goroutine can read.
	return true, conn.Session().WriteMessage(refusal)
}

// blockOffset returns where in its body the block that m names begins, or 0.
func blockOffset(m *pool.Message, option message.OptionID) int64 {
	value, _ := m.GetOptionUint32(option)
	size, number, _, _ := blockwise.DecodeBlockOption(value)
	return number * size.Size()
}
