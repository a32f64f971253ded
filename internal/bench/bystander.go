package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
)

const (
	// bystanders is how many devices, the first of a fleet, take turns to get an emergency.
	bystanders    = 50
	emergencyTick = 50 * time.Millisecond
)

// bystanderCommand plays an operator and the bystanders, in a process that the load's goroutines
// cannot hold up. For each emergency it prints when that was due, and when its reply was stored.
type bystanderCommand struct {
	URL         string `arg:""`
	Addr        string `arg:""`
	Certificate string `help:"With it, every emergency begins with a TLS handshake of the operator's."`
}

func (b *bystanderCommand) Run(ctx context.Context) error {
	at, transport := endpoint{addr: b.Addr}, http.DefaultTransport.(*http.Transport)
	if b.Certificate != "" {
		certificate, err := os.ReadFile(b.Certificate)
		if err != nil {
			return err
		}
		at.tls = &tls.Config{ServerName: "127.0.0.1", RootCAs: x509.NewCertPool()}
		at.tls.RootCAs.AppendCertsFromPEM(certificate)
		transport.TLSClientConfig, transport.DisableKeepAlives = at.tls.Clone(), true
	}
	links := make([]*link, bystanders)
	for i := range links {
		l, err := directLogin(i), error(nil)
		if links[i], err = at.dial(l, 1, "devices/"+l.id+"/commands"); err != nil {
			return err
		}
	}
	operator := &api.Client{URL: b.URL, Token: adminToken}
	for i, due := 0, time.Now(); ; i, due = i+1, due.Add(emergencyTick) {
		time.Sleep(time.Until(due))
		k := links[i%len(links)]
		sent, err := operator.Send(ctx, fleet.CommandRequest{
			Name: fleet.Shed, Params: json.RawMessage(`{"target_c":27}`), Target: fleet.Target{Device: &k.id},
			Priority: fleet.Emergency, For: new(fleet.Duration(time.Hour)), ReplaceKey: k.id,
		}, "")
		if err == nil {
			err = k.obey(sent.ID)
		}
		if err != nil {
			return fmt.Errorf("an emergency to %s: %w", k.id, err)
		}
		fmt.Println(due.UnixNano(), time.Now().UnixNano())
	}
}

// obey answers commands until its reply to one of them is acknowledged.
func (k *link) obey(id string) error {
	var p packet
	var awaited uint16
	err := k.socket.SetDeadline(time.Now().Add(patience))
	for err == nil {
		switch err = p.read(k.in); {
		case err != nil:
		case p.kind == typePuback && binary.BigEndian.Uint16(p.body) == awaited:
			return nil
		case p.kind == typePublish:
			_, packetID, payload := p.publish()
			opening, _, _ := bytes.Cut(payload, []byte(","))
			replyID := k.nextID()
			if awaited == 0 && bytes.Contains(opening, []byte(id)) {
				awaited = replyID
			}
			err = k.write(appendPublish(appendPuback(nil, packetID), k.id, "replies", replyID, append(opening, plainEnding...)))
		}
	}
	return err
}

// A watch collects what a bystanderCommand prints.
type watch struct {
	*process

	mu          sync.Mutex
	emergencies []struct{ due, stored time.Time }
}

func (r *rig) watch(b bystanderCommand) (w *watch, err error) {
	cmd := exec.Command(os.Args[0], "--program", r.program, "bystander", b.URL, b.Addr, "--certificate", b.Certificate)
	lines, output := io.Pipe()
	cmd.Stdout, w = output, new(watch)
	r.atReset(func() { _ = lines.Close() })
	go func() {
		for in := bufio.NewReader(lines); ; {
			var due, stored int64
			if _, err := fmt.Fscanln(in, &due, &stored); err != nil {
				return
			}
			w.mu.Lock()
			w.emergencies = append(w.emergencies, struct{ due, stored time.Time }{time.Unix(0, due), time.Unix(0, stored)})
			w.mu.Unlock()
		}
	}()
	w.process, err = r.start(cmd, func() bool { return w.dueBetween(time.Time{}, time.Time{}) != nil })
	return w, err
}

// during returns how long each emergency took that was due while something ran. The time runs from
// when it was due, so that a stall counts against every emergency that it held up.
func (w *watch) during(ctx context.Context, run func() error) (took []time.Duration, err error) {
	began := time.Now()
	if err := run(); err != nil {
		return nil, err
	}
	ended := time.Now()
	err = until(ctx, "the emergencies to be answered", func() (bool, error) {
		took = w.dueBetween(began, ended)
		return took != nil, w.failure()
	})
	return took, err
}

// dueBetween takes in the first emergency after to, and returns nil until that is answered.
func (w *watch) dueBetween(from, to time.Time) (took []time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, e := range w.emergencies {
		if e.due.After(from) {
			took = append(took, e.stored.Sub(e.due))
		}
		if e.due.After(to) {
			return took
		}
	}
	return nil
}
