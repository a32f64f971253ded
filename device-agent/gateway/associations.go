package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	piondtls "github.com/pion/dtls/v3"
	"github.com/pion/transport/v5/packetio"
	coapnet "github.com/plgd-dev/go-coap/v3/net"
)

const (
	// Past either of these, the one that has been silent longest is ended.
	maxHandshakes        = 1024
	maxSessionsPerDevice = 64

	maxDatagramBytes = 8 << 10
	maxUnreadBytes   = 32 << 10 // of one association
)

// associations sorts a socket's datagrams into DTLS sessions. The library's own listener goes by address
// alone, and so shuts out a device that restarts on the same port. Here it gets a new handshake, and
// its old session lasts until that succeeds, since anyone can forge a ClientHello (RFC 6347 §4.2.8).
type associations struct {
	socket  *net.UDPConn
	options []piondtls.ServerOption

	mu                      sync.Mutex
	handshakes, established map[netip.AddrPort]*association
	byIdentity              map[string][]*association
}

// An association is the datagrams of one handshake and its session. It is a net.PacketConn, and its own remote net.Addr.
type association struct {
	*packetio.Buffer
	all    *associations
	from   netip.AddrPort
	random []byte // of its ClientHello

	// Guarded by all.mu.
	identity string
	heardAt  time.Time
	closed   bool
}

func listenDTLS(ctx context.Context, addr string, options ...piondtls.ServerOption) (*associations, error) {
	socket, err := new(net.ListenConfig).ListenPacket(ctx, "udp", addr)
	if err != nil {
		return nil, err
	}
	return &associations{
		socket: socket.(*net.UDPConn), options: options, byIdentity: make(map[string][]*association),
		handshakes: make(map[netip.AddrPort]*association), established: make(map[netip.AddrPort]*association),
	}, nil
}

func (s *associations) Close() error { return s.socket.Close() }

// AcceptWithContext hands out datagrams until one begins a handshake.
func (s *associations) AcceptWithContext(context.Context) (net.Conn, error) {
	for datagram := make([]byte, maxDatagramBytes); ; {
		n, from, err := s.socket.ReadFromUDPAddrPort(datagram)
		if errors.Is(err, net.ErrClosed) {
			return nil, coapnet.ErrListenerIsClosed
		} else if err != nil {
			return nil, err
		}
		if a := s.sort(datagram[:n], from); a != nil {
			return piondtls.ServerWithOptions(a, a, s.options...)
		}
	}
}

// sort returns the association that a datagram begins, if it begins one.
func (s *associations) sort(datagram []byte, from netip.AddrPort) (begun *association) {
	s.mu.Lock()
	defer s.mu.Unlock()
	handshake := s.handshakes[from]
	if random := helloRandom(datagram); random != nil && (handshake == nil || !bytes.Equal(random, handshake.random)) {
		if handshake == nil && len(s.handshakes) == maxHandshakes {
			handshake = slices.MinFunc(slices.Collect(maps.Values(s.handshakes)), bySilence)
		}
		handshake.end()
		begun = &association{Buffer: packetio.NewBuffer(), all: s, from: from, random: bytes.Clone(random)}
		begun.SetLimitSize(maxUnreadBytes)
		handshake, s.handshakes[from] = begun, begun
	}
	handshake.take(datagram)
	// Each discards the records that it cannot decrypt, but those of epoch 0 are in the clear.
	if handshake == nil || len(datagram) > 4 && datagram[3]|datagram[4] != 0 {
		s.established[from].take(datagram)
	}
	return begun
}

// helloRandom returns nil unless a datagram begins with a handshake's first ClientHello (RFC 6347 §4.1, §4.2.2).
func helloRandom(d []byte) []byte {
	const handshake, clientHello = 22, 1
	if len(d) < 59 || d[0] != handshake || d[13] != clientHello {
		return nil
	}
	if epoch, sequenceAndOffset := d[3:5], d[17:22]; slices.Max(epoch) > 0 || slices.Max(sequenceAndOffset) > 0 {
		return nil
	}
	return d[27:59]
}

func bySilence(a, b *association) int { return a.heardAt.Compare(b.heardAt) }

// establish follows a handshake that has succeeded.
func (a *association) establish(identity string) {
	s := a.all
	s.mu.Lock()
	defer s.mu.Unlock()
	if a.closed {
		return
	}
	s.established[a.from].end()
	if sessions := s.byIdentity[identity]; len(sessions) == maxSessionsPerDevice {
		slices.MinFunc(sessions, bySilence).end()
	}
	delete(s.handshakes, a.from)
	a.identity, s.established[a.from], s.byIdentity[identity] = identity, a, append(s.byIdentity[identity], a)
}

// take drops what does not fit, as the network might. Like end, it needs all.mu, and ignores nil.
func (a *association) take(datagram []byte) {
	if a != nil {
		a.heardAt = time.Now()
		_, _ = a.Write(datagram, nil)
	}
}

func (a *association) end() {
	if a == nil || a.closed {
		return
	}
	a.closed = true
	_ = a.Buffer.Close() // never fails
	if s := a.all; s.handshakes[a.from] == a {
		delete(s.handshakes, a.from)
	} else {
		delete(s.established, a.from)
		s.byIdentity[a.identity] = slices.DeleteFunc(s.byIdentity[a.identity], func(other *association) bool { return other == a })
	}
}

func (a *association) Close() error {
	a.all.mu.Lock()
	defer a.all.mu.Unlock()
	a.end()
	return nil
}

func (a *association) ReadFrom(p []byte) (int, net.Addr, error) {
	n, _, err := a.Read(p, nil)
	return n, a, err
}

// WriteTo fails once the association has ended, so that its farewell cannot upset its successor.
func (a *association) WriteTo(p []byte, _ net.Addr) (int, error) {
	a.all.mu.Lock()
	closed := a.closed
	a.all.mu.Unlock()
	if closed {
		return 0, net.ErrClosed
	}
	return a.all.socket.WriteToUDPAddrPort(p, a.from)
}

func (a *association) LocalAddr() net.Addr            { return a.all.socket.LocalAddr() }
func (a *association) SetDeadline(t time.Time) error  { return a.SetReadDeadline(t) }
func (*association) SetWriteDeadline(time.Time) error { return nil }
func (*association) Network() string                  { return "udp" }

// String differs between two at one address, as the CoAP server tells its sessions apart by it.
func (a *association) String() string { return fmt.Sprintf("%v#%p", a.from, a) }
