package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/aircon"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

const (
	// bystanders is how many devices, the first of a fleet, take turns to get an emergency.
	bystanders    = 50
	emergencyTick = 50 * time.Millisecond
)

// bystanderCommand plays an operator and the bystanders, in a process that the load's goroutines
// cannot hold up. For each emergency it prints its turn, when it was due, and when its reply was stored.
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
	operator, began := &api.Client{URL: b.URL, Token: adminToken}, time.Now()
	transport.MaxIdleConnsPerHost = bystanders
	sending, ctx := errgroup.WithContext(ctx)
	for i, k := range links { // none waits for another, as operators would not
		sending.Go(func() error {
			for turn := i; ; turn += bystanders {
				due := began.Add(time.Duration(turn) * emergencyTick)
				time.Sleep(time.Until(due))
				if err := k.takeEmergency(ctx, operator); err != nil {
					return fmt.Errorf("an emergency to %s: %w", k.id, err)
				}
				fmt.Println(turn, due.UnixNano(), time.Now().UnixNano())
			}
		})
	}
	return sending.Wait()
}

// takeEmergency returns once the device's reply is acknowledged. It answers no other command.
func (k *link) takeEmergency(ctx context.Context, operator *api.Client) error {
	sent, err := api.Post[api.Command](ctx, operator, "/commands", api.CommandRequest{
		Name: aircon.Shed, Params: json.RawMessage(`{"target_c":27}`), Target: api.Target{Device: &k.id},
		Priority: command.Emergency, For: new(fleet.Duration(time.Hour)), ReplaceKey: k.id,
	})
	err = cmp.Or(err, k.socket.SetDeadline(time.Now().Add(patience)))
	for p := new(packet); err == nil; {
		switch err = p.read(k.in); {
		case err != nil:
		case p.kind == typePuback:
			return nil
		case p.kind == typePublish:
			_, packetID, payload := p.publish()
			out := appendPuback(nil, packetID)
			if opening, _, _ := bytes.Cut(payload, []byte(",")); !p.repeat && bytes.Contains(opening, []byte(sent.ID)) {
				out = appendPublish(out, k.id, "replies", k.nextID(), append(opening, plainEnding...))
			}
			err = k.write(out)
		}
	}
	return err
}

// A watch collects what a bystanderCommand prints.
type watch struct {
	*process

	mu          sync.Mutex
	emergencies map[int]emergency // by turn
}

type emergency struct{ due, stored time.Time }

func (r *rig) watch(b bystanderCommand) (w *watch, err error) {
	cmd := exec.Command(os.Args[0], "--program", r.program, "bystander", b.URL, b.Addr, "--certificate", b.Certificate)
	lines, output := io.Pipe()
	cmd.Stdout, w = output, &watch{emergencies: make(map[int]emergency)}
	r.atReset(func() { _ = lines.Close() })
	go func() {
		for in := bufio.NewReader(lines); ; {
			var turn int
			var due, stored int64
			if _, err := fmt.Fscanln(in, &turn, &due, &stored); err != nil {
				return
			}
			w.mu.Lock()
			w.emergencies[turn] = emergency{time.Unix(0, due), time.Unix(0, stored)}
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

// dueBetween takes in the first emergency after to, and returns nil until all are answered.
func (w *watch) dueBetween(from, to time.Time) (took []time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for turn := 0; ; turn++ {
		e, answered := w.emergencies[turn]
		if !answered {
			return nil
		}
		if e.due.After(from) {
			took = append(took, e.stored.Sub(e.due))
		}
		if e.due.After(to) {
			return took
		}
	}
}
