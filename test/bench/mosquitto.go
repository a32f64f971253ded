package main

import (
	"bufio"
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kingfleet/kingfleet/test/testbed"
)

// mosquitto starts the peer at its quickest: it checks no login and stores
// nothing. Its queues are unlimited, since by default it drops most replies.
func (r *rig) mosquitto(certificate *certificate) (*process, endpoint, error) {
	addr, err := testbed.FindFreeAddr()
	if err != nil {
		return nil, endpoint{}, err
	}
	host, port, _ := net.SplitHostPort(addr)
	config := fmt.Sprintf("user root\nlog_dest none\nmax_queued_messages 0\nmax_inflight_messages 0\nlistener %s %s\nallow_anonymous true\n", port, host)
	at := endpoint{addr: addr}
	if certificate != nil {
		config += fmt.Sprintf("certfile %s\nkeyfile %s\n", certificate.file, certificate.file)
		at.tls = certificate.trust
	}
	path := filepath.Join(r.dir, "mosquitto.conf")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		return nil, endpoint{}, err
	}
	onPath, _ := exec.LookPath("mosquitto")
	p, err := r.start(exec.Command(cmp.Or(onPath, "/usr/sbin/mosquitto"), "-c", path), func() bool {
		socket, err := net.Dial("tcp", addr)
		return err == nil && socket.Close() == nil
	})
	return p, at, err
}

// A controller is the back end that a bare broker needs: one client that
// publishes a command for each device, and takes the replies.
type controller struct{ *link }

func newController(at endpoint) (controller, error) {
	k, err := at.dial(login{id: "controller"}, 1, "devices/+/replies")
	if err != nil {
		return controller{}, err
	}
	acks := make(chan []byte, 1<<16) // so that reading never waits for a write
	go func() {
		defer close(acks)
		in := bufio.NewReaderSize(k.in, 64<<10)
		for p := new(packet); p.read(in) == nil; {
			if p.kind == typePublish {
				_, packetID, _ := p.publish()
				acks <- appendPuback(nil, packetID)
			}
		}
	}()
	go func() {
		for batch := range acks {
			for len(acks) > 0 {
				batch = append(batch, <-acks...)
			}
			_, _ = k.socket.Write(batch) // a broken connection fails the next broadcast
		}
	}()
	return controller{k}, nil
}

// broadcast sends each device a command as long as Kingfleet's shed, without waiting for PUBACKs.
func (c controller) broadcast(logins []login) error {
	payload := fmt.Appendf(nil, `{"id":"%036d","name":"shed","pad":%q}`, c.sent.Load(), strings.Repeat("x", 190))
	out := make([]byte, 0, 2*len(payload)*len(logins))
	for _, l := range logins {
		out = appendPublish(out, l.id, "commands", c.nextID(), payload)
	}
	_, err := c.socket.Write(out) // one write, so that no PUBACK lands inside a packet
	return err
}
