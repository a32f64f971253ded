package parking

import (
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const eventsPerPoll = 256

// A poller tells a listener's connections when their sockets change. It runs until the last of its users has closed.
type poller struct {
	epoll int
	users sync.WaitGroup // the listener and each connection

	mu    sync.Mutex
	conns []*conn // by file descriptor
}

func newPoller() (*poller, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	// As a non-blocking file, it is awaited by the runtime, and holds no thread.
	err = unix.SetNonblock(epoll, true)
	file := os.NewFile(uintptr(epoll), "epoll")
	events, rawErr := file.SyscallConn()
	// Only a deadline shows whether the runtime has taken it.
	if err := errors.Join(err, rawErr, file.SetDeadline(time.Time{})); err != nil {
		return nil, errors.Join(err, file.Close())
	}

	p := &poller{epoll: epoll}
	p.users.Add(1)
	go func() {
		batch := make([]unix.EpollEvent, eventsPerPoll)
		_ = events.Read(func(uintptr) bool { // it ends only by Close
			p.drain(batch)
			return false
		})
	}()
	go func() {
		p.users.Wait()
		_ = file.Close()
	}()
	return p, nil
}

// drain passes on events until none is left, since the runtime wakes us only for a new one.
func (p *poller) drain(batch []unix.EpollEvent) {
	for count := len(batch); count == len(batch); {
		count, _ = unix.EpollWait(p.epoll, batch, 0) // with no timeout it cannot be interrupted
		for _, event := range batch[:max(count, 0)] {
			// An event may outlive its socket and reach the next with that number, which then looks in vain.
			if c := p.conn(int(event.Fd)); c != nil {
				c.notify(event.Events)
			}
		}
	}
}

func (p *poller) conn(fd int) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.conns[fd]
}

func (p *poller) set(fd int, c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if short := fd + 1 - len(p.conns); short > 0 {
		p.conns = append(p.conns, make([]*conn, short)...)
	}
	p.conns[fd] = c
}

// add takes over a socket, which only close may close, even after an error.
func (p *poller) add(fd int, c *conn) error {
	p.users.Add(1)
	p.set(fd, c)
	wanted := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLOUT | unix.EPOLLRDHUP | unix.EPOLLET, Fd: int32(fd)}
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(p.epoll, unix.EPOLL_CTL_ADD, fd, &wanted))
}

func (p *poller) close(fd int) error {
	defer p.users.Done()
	p.set(fd, nil)
	return os.NewSyscallError("close", unix.Close(fd))
}
