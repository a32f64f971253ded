package zksession

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"
)

var errDisconnected = errors.New("the connection to ZooKeeper broke")

// A Session is a live connection. Its calls take no context, but fail once the server has been
// silent for two thirds of the session timeout.
type Session struct {
	*zk.Conn
	ACL     []zk.ACL      // for every znode that is created
	Timeout time.Duration // what the server granted

	ctx     context.Context
	end     context.CancelCauseFunc
	socket  net.Conn
	chroot  string
	changed chan struct{}
	closed  chan struct{}

	mu      sync.Mutex
	watched map[watchKey]*Znode
}

func (c *Client) open(ctx context.Context, server string) (*Session, error) {
	// Leave time to try another server before the last session expires.
	dialer := net.Dialer{Timeout: c.Timeout / 3}
	socket, err := dialer.DialContext(ctx, "tcp", server)
	if err != nil {
		return nil, err
	}
	s := &Session{
		ACL:     zk.WorldACL(zk.PermAll),
		socket:  socket,
		chroot:  c.chroot,
		changed: make(chan struct{}, 1),
		closed:  make(chan struct{}),
		watched: map[watchKey]*Znode{},
	}
	s.ctx, s.end = context.WithCancelCause(ctx)
	greeted := &greetedSocket{Conn: socket}
	only := &singleSocket{socket: greeted}
	s.Conn, _, err = zk.Connect([]string{server}, c.Timeout,
		zk.WithHostProvider(only), zk.WithDialer(only.dial), zk.WithEventCallback(s.observe),
		zk.WithLogger(slog.NewLogLogger(c.Logger.Handler(), slog.LevelDebug)), zk.WithLogInfo(false))
	if err != nil {
		s.abandon(err)
		return nil, err
	}
	context.AfterFunc(s.ctx, func() {
		// Close releases every waiting call, and gives the server a second to end the session.
		s.Close()
		_ = socket.Close()
		close(s.closed)
	})

	// The library would wait for a silent server's greeting many times longer.
	impatience := time.AfterFunc(c.Timeout/2, func() { s.abandon(errors.New("the server does not answer")) })
	defer impatience.Stop()
	if c.auth != "" {
		s.ACL = zk.AuthACL(zk.PermAll)
		err = s.AddAuth("digest", []byte(c.auth))
	}
	if err == nil {
		_, err = s.Sync("/") // this server may lag behind the last one
	}
	if err != nil {
		s.abandon(err)
		return nil, context.Cause(s.ctx)
	}
	if s.Timeout = greeted.timeout(); s.Timeout != c.Timeout.Truncate(time.Millisecond) {
		c.Logger.Warn("ZooKeeper has changed the session timeout to fit its minSessionTimeout and maxSessionTimeout", "asked", c.Timeout, "granted", s.Timeout)
	}
	return s, nil
}

// run calls work, and closes the session properly only if none will follow it.
func (s *Session) run(ctx context.Context, work func(context.Context, *Session) error) error {
	err := work(s.ctx, s)
	if ctx.Err() != nil || errors.As(err, new(fatalError)) {
		s.end(err)
		<-s.closed
	} else {
		s.abandon(err)
	}
	return context.Cause(s.ctx)
}

// abandon drops the connection without ending the session on the server, so that ephemeral znodes
// stay until the next session has replaced them.
func (s *Session) abandon(cause error) {
	_ = s.socket.Close()
	s.end(cause)
}

// observe is called for every event. The library's event channel drops some.
func (s *Session) observe(event zk.Event) {
	if event.Type != zk.EventSession {
		s.invalidate(event)
	} else if event.State == zk.StateDisconnected || event.State == zk.StateExpired {
		s.end(errDisconnected)
	}
}

// Path returns the full path of a znode under /king, within the chroot.
func (s *Session) Path(names ...string) string {
	return path.Join(append([]string{s.chroot, "/king"}, names...)...)
}

// Ensure creates an empty, lasting znode and its parents, unless it exists.
func (s *Session) Ensure(znode string) error {
	// Look first: a create is refused without rights to the parent, even if the znode is there.
	if exists, _, err := s.Exists(znode); exists && err == nil {
		return nil
	} else if err != nil {
		return fmt.Errorf("look for %s: %w", znode, err)
	}
	if err := s.Ensure(path.Dir(znode)); err != nil {
		return err
	}
	if _, err := s.Create(znode, nil, zk.FlagPersistent, s.ACL); err != nil && !errors.Is(err, zk.ErrNodeExists) {
		return fmt.Errorf("create %s: %w", znode, err)
	}
	return nil
}

// singleSocket hands the library one connection, and keeps it from making another.
type singleSocket struct{ socket net.Conn }

func (*singleSocket) Init([]string) error { return nil }
func (*singleSocket) Len() int            { return 1 }
func (*singleSocket) Connected()          {}

// Next asks for a pause once the socket is spent. The library notices Close only in that pause.
func (o *singleSocket) Next() (server string, pause bool) { return "", o.socket == nil }

func (o *singleSocket) dial(string, string, time.Duration) (net.Conn, error) {
	socket := o.socket
	if socket == nil {
		return nil, errDisconnected
	}
	o.socket = nil
	return socket, nil
}

// greetingSize covers the first three fields of the server's ConnectResponse: length, version and timeout.
const greetingSize = 12

// A greetedSocket notes the session timeout that the server grants, which the library keeps to itself.
type greetedSocket struct {
	net.Conn
	greeting []byte
	granted  atomic.Uint32 // in milliseconds
}

func (s *greetedSocket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if missing := greetingSize - len(s.greeting); missing > 0 {
		if s.greeting = append(s.greeting, p[:min(n, missing)]...); n >= missing {
			s.granted.Store(binary.BigEndian.Uint32(s.greeting[8:]))
		}
	}
	return n, err
}

func (s *greetedSocket) timeout() time.Duration {
	return time.Duration(s.granted.Load()) * time.Millisecond
}
