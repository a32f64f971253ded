package parking

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/net/nettest"
	"golang.org/x/sys/unix"

	"github.com/kingfleet/kingfleet/test/testbed"
)

const keepAlive = 5 * time.Minute

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pair returns the two ends of a connection whose listener has closed.
func pair(t *testing.T) (ours, theirs net.Conn) {
	l, err := Listen(t.Context(), "127.0.0.1:0", keepAlive)
	must(t, err)
	defer l.Close()
	theirs, err = net.Dial("tcp", l.Addr().String())
	must(t, err)
	ours, err = l.Accept()
	must(t, err)
	t.Cleanup(func() { _, _ = ours.Close(), theirs.Close() })
	return ours, theirs
}

func idle(c net.Conn, in *bufio.Reader) bool {
	return ParkerOf(c).Idle(func() error {
		_, err := in.Peek(1)
		return err
	})
}

// park leaves an idle connection, and returns a channel that closes when it is resumed.
func park(t *testing.T, c net.Conn, in *bufio.Reader) <-chan struct{} {
	t.Helper()
	if !idle(c, in) {
		t.Fatal("the connection is not idle")
	}
	resumed := make(chan struct{})
	ParkerOf(c).Park(func() { close(resumed) })
	return resumed
}

func TestConnectionKeepsTheRulesOfNetConn(t *testing.T) {
	nettest.TestConn(t, func() (net.Conn, net.Conn, func(), error) {
		ours, theirs := pair(t)
		return ours, theirs, func() { _, _ = ours.Close(), theirs.Close() }, nil
	})
}

func TestParkedReaderResumesForWhateverEndsARead(t *testing.T) {
	for name, test := range map[string]struct {
		cause func(ours, theirs net.Conn) error
		want  error
	}{
		"input":    {func(_, theirs net.Conn) error { _, err := theirs.Write([]byte{1}); return err }, nil},
		"hang-up":  {func(_, theirs net.Conn) error { return theirs.Close() }, io.EOF},
		"close":    {func(ours, _ net.Conn) error { return ours.Close() }, net.ErrClosed},
		"deadline": {func(ours, _ net.Conn) error { return ours.SetReadDeadline(time.Now().Add(time.Millisecond)) }, os.ErrDeadlineExceeded},
	} {
		t.Run(name, func(t *testing.T) {
			ours, theirs := pair(t)
			in := bufio.NewReader(ours)
			resumed := park(t, ours, in)
			_, writeErr := ours.Write([]byte{1})
			_, readErr := theirs.Read([]byte{0})
			must(t, errors.Join(writeErr, readErr))
			select {
			case <-resumed:
				t.Fatal("resumed without cause")
			default:
			}

			must(t, test.cause(ours, theirs))
			<-resumed
			if _, err := in.ReadByte(); !errors.Is(err, test.want) {
				t.Fatalf("the read gave %v; want %v", err, test.want)
			}
		})
	}
}

func TestInputThatWaitedForItsReaderBeatsTheDeadline(t *testing.T) {
	ours, theirs := pair(t)
	in := bufio.NewReader(ours)
	resumed := park(t, ours, in)
	_, err := theirs.Write([]byte{1})
	must(t, err)
	<-resumed
	must(t, ours.SetReadDeadline(time.Now()))
	if idle(ours, in) || in.Buffered() != 1 {
		t.Fatalf("%d bytes were read; want 1", in.Buffered())
	}
}

func TestHangUpBehindTheLastBytesIsNotMissed(t *testing.T) {
	ours, theirs := pair(t)
	_, err := theirs.Write([]byte("last"))
	must(t, errors.Join(err, theirs.Close()))
	testbed.Eventually(t, "the hang-up", func() bool {
		c := ours.(*conn)
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.ending
	})
	if got, err := io.ReadAll(ours); err != nil || string(got) != "last" {
		t.Fatalf("read %q and %v", got, err)
	}
}

func TestTLSIsParkedInTheMiddleOfARecord(t *testing.T) {
	file := filepath.Join(t.TempDir(), "certificate.pem")
	trust := testbed.Certificate(t, file)
	certificate, err := tls.LoadX509KeyPair(file, file)
	must(t, err)
	ours, theirs := pair(t)
	wire := &heldWrites{Conn: theirs}
	server, client := tls.Server(ours, &tls.Config{Certificates: []tls.Certificate{certificate}}), tls.Client(wire, trust)
	shaken := make(chan error)
	go func() { shaken <- client.Handshake() }()
	must(t, errors.Join(server.Handshake(), <-shaken))

	wire.held = new(bytes.Buffer)
	_, err = client.Write([]byte("hello\n"))
	must(t, err)
	in := bufio.NewReader(server)
	for _, next := range wire.held.Bytes() {
		resumed := park(t, server, in)
		_, err := theirs.Write([]byte{next})
		must(t, err)
		<-resumed
	}
	if got, err := in.ReadString('\n'); got != "hello\n" {
		t.Fatalf("read %q and %v", got, err)
	}
}

// heldWrites keeps what is written once held is set.
type heldWrites struct {
	net.Conn
	held *bytes.Buffer
}

func (c *heldWrites) Write(p []byte) (int, error) {
	if c.held != nil {
		return c.held.Write(p)
	}
	return c.Conn.Write(p)
}

func TestConnectionInheritsItsOptionsAndKnowsItsAddresses(t *testing.T) {
	ours, theirs := pair(t)
	for _, option := range []struct{ level, name, want int }{
		{unix.IPPROTO_TCP, unix.TCP_NODELAY, 1},
		{unix.SOL_SOCKET, unix.SO_KEEPALIVE, 1},
		{unix.IPPROTO_TCP, unix.TCP_KEEPIDLE, 300},
		{unix.IPPROTO_TCP, unix.TCP_KEEPINTVL, 15},
	} {
		if got, err := unix.GetsockoptInt(ours.(*conn).fd, option.level, option.name); got != option.want {
			t.Errorf("option %+v is %d, with error %v", option, got, err)
		}
	}
	if ours.RemoteAddr().String() != theirs.LocalAddr().String() || ours.LocalAddr().String() != theirs.RemoteAddr().String() {
		t.Errorf("we see %v to %v, and they %v to %v", ours.RemoteAddr(), ours.LocalAddr(), theirs.LocalAddr(), theirs.RemoteAddr())
	}
}

func TestClosingEndsAnAcceptAndThenThePoller(t *testing.T) {
	l, err := Listen(t.Context(), "127.0.0.1:0", keepAlive)
	must(t, err)
	ended := make(chan error)
	go func() {
		_, err := l.Accept()
		ended <- err
	}()
	must(t, l.Close())
	if err := <-ended; !errors.Is(err, net.ErrClosed) {
		t.Fatalf("Accept gave %v", err)
	}
	testbed.Eventually(t, "the poller to close", func() bool {
		_, err := unix.FcntlInt(uintptr(l.(*listener).poller.epoll), unix.F_GETFD, 0)
		return errors.Is(err, unix.EBADF)
	})
}
