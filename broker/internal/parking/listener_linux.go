package parking

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// probeInterval spaces TCP's keep-alive probes once one has gone unanswered, as package net does.
const probeInterval = 15 * time.Second

// A listener accepts past package net, whose poller would otherwise wake for each packet as well as ours.
type listener struct {
	file   *os.File
	addr   net.Addr
	poller *poller
	closed atomic.Bool
}

// Listen opens a TCP listener whose connections each have a Parker. They are probed after keepAlive of silence.
func Listen(ctx context.Context, addr string, keepAlive time.Duration) (net.Listener, error) {
	config := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) error { return setOptions(socket, keepAlive) }}
	config.SetMultipathTCP(false) // older kernels refuse these options on it
	ordinary, err := config.Listen(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	defer ordinary.Close()

	l := &listener{addr: ordinary.Addr()}
	if l.file, err = ordinary.(*net.TCPListener).File(); err != nil {
		return nil, err
	}
	if l.poller, err = newPoller(); err != nil {
		return nil, errors.Join(err, l.file.Close())
	}
	return l, nil
}

// setOptions is for the listening socket, from which each connection inherits them.
func setOptions(socket syscall.RawConn, keepAlive time.Duration) error {
	var refused error
	err := socket.Control(func(fd uintptr) {
		refused = errors.Join(
			unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NODELAY, 1),
			unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_KEEPALIVE, 1),
			unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_KEEPIDLE, int(keepAlive.Seconds())),
			unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_KEEPINTVL, int(probeInterval.Seconds())))
	})
	return errors.Join(err, os.NewSyscallError("setsockopt", refused))
}

func (l *listener) Accept() (net.Conn, error) {
	socket, err := l.file.SyscallConn()
	if err != nil {
		return nil, err
	}
	var accepted net.Conn
	var failure error
	err = socket.Read(func(fd uintptr) bool {
		accepted, failure = l.acceptNow(int(fd))
		return !errors.Is(failure, unix.EAGAIN)
	})
	if err != nil && l.closed.Load() {
		return nil, net.ErrClosed
	}
	return accepted, errors.Join(err, failure)
}

func (l *listener) acceptNow(listening int) (net.Conn, error) {
	for {
		fd, from, err := unix.Accept4(listening, unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
		switch {
		case errors.Is(err, unix.ECONNABORTED): // it gave up while it queued
		case err != nil:
			return nil, os.NewSyscallError("accept4", err)
		default:
			return newConn(fd, addrPortOf(from), l.poller)
		}
	}
}

func addrPortOf(addr unix.Sockaddr) netip.AddrPort {
	switch addr := addr.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(addr.Addr), uint16(addr.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(addr.Addr).Unmap(), uint16(addr.Port))
	}
	return netip.AddrPort{}
}

// Close leaves the connections open.
func (l *listener) Close() error {
	if l.closed.Swap(true) {
		return net.ErrClosed
	}
	defer l.poller.users.Done()
	return l.file.Close() // it waits for an Accept under way
}

func (l *listener) Addr() net.Addr { return l.addr }
