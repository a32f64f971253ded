package parking

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const closedFD = -1

// A conn is a TCP connection and its Parker.
type conn struct {
	poller *poller
	remote netip.AddrPort

	writing sync.Mutex // keeps each Write in one piece

	// mu is held across system calls, none of which waits. So no event falls
	// between a call and the note of its result, and no call meets a reused fd.
	mu      sync.Mutex
	changed sync.Cond
	fd      int
	input   bool // there may be some
	ending  bool // the end of the input has come, perhaps behind data
	peeking bool
	resume  func() // set while parked
	readBy  deadline
	writeBy deadline
}

func newConn(fd int, remote netip.AddrPort, p *poller) (net.Conn, error) {
	c := &conn{poller: p, remote: remote, fd: fd, input: true}
	c.changed.L = &c.mu
	if err := p.add(fd, c); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *conn) Read(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		switch {
		case c.fd == closedFD:
			return 0, net.ErrClosed
		case c.readBy.passed() && (!c.peeking || !c.input): // input may have come in time, and then waited for its reader
			return 0, os.ErrDeadlineExceeded
		case len(p) == 0:
			return 0, nil
		case c.input:
			if n, err := c.readNow(p); n > 0 || err != nil {
				return n, err
			}
		case c.peeking:
			return 0, errIdle
		default:
			c.readBy.arm(c)
			c.changed.Wait()
		}
	}
}

// readNow returns 0 and no error if there is nothing.
func (c *conn) readNow(p []byte) (int, error) {
	switch n, errno := receive(c.fd, p); {
	case errno == unix.EAGAIN:
		c.input = false
		return 0, nil
	case errno != 0:
		return 0, os.NewSyscallError("recvfrom", errno)
	case n == 0:
		return 0, io.EOF
	default:
		c.input = n == len(p) || c.ending // a short read has emptied a stream, says epoll(7)
		return n, nil
	}
}

func (c *conn) Write(p []byte) (written int, err error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	for written < len(p) {
		if c.fd == closedFD {
			return written, net.ErrClosed
		}
		if c.writeBy.passed() {
			return written, os.ErrDeadlineExceeded
		}
		switch n, errno := send(c.fd, p[written:]); {
		case errno == unix.EAGAIN:
			c.writeBy.arm(c)
			c.changed.Wait()
		case errno != 0:
			return written, os.NewSyscallError("sendto", errno)
		default:
			written += n
		}
	}
	return written, nil
}

func (c *conn) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fd == closedFD {
		return net.ErrClosed
	}
	err := c.poller.close(c.fd)
	c.fd = closedFD
	c.readBy.disarm()
	c.writeBy.disarm()
	c.rouse()
	return err
}

func (c *conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

func (c *conn) SetReadDeadline(t time.Time) error { return c.setDeadline(&c.readBy, t, c.rouse) }

// SetWriteDeadline leaves a parked reader and its timer alone.
func (c *conn) SetWriteDeadline(t time.Time) error {
	return c.setDeadline(&c.writeBy, t, c.changed.Broadcast)
}

func (c *conn) setDeadline(d *deadline, t time.Time, tell func()) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fd == closedFD {
		return net.ErrClosed
	}
	d.set(t)
	tell()
	return nil
}

func (c *conn) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(c.remote) }

func (c *conn) LocalAddr() net.Addr {
	c.mu.Lock()
	defer c.mu.Unlock()
	local, _ := unix.Getsockname(c.fd) // a closed connection has none
	return net.TCPAddrFromAddrPort(addrPortOf(local))
}

// These calls never wait, so the runtime need not hear of them. If it did, it would
// wake thousands of times in a broadcast, to give the caller's core to another thread.

func receive(fd int, p []byte) (int, unix.Errno) { return transfer(unix.SYS_RECVFROM, fd, p, 0) }

func send(fd int, p []byte) (int, unix.Errno) {
	return transfer(unix.SYS_SENDTO, fd, p, unix.MSG_NOSIGNAL)
}

func transfer(call uintptr, fd int, p []byte, flags uintptr) (int, unix.Errno) {
	n, _, errno := unix.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), flags, 0, 0)
	return int(n), errno
}
