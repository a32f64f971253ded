package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/test/testbed"
)

// settleTime lets a server finish what one step left it before the next is timed.
const settleTime = time.Second

type peersBench struct {
	Devices int           `default:"10000"`
	Rounds  int           `default:"5" help:"How often to start and measure each server."`
	Flood   time.Duration `default:"3s" help:"How long devices send readings."`
	Only    []string      `enum:"bbolt,postgres,tls" default:"bbolt,postgres,tls"`
}

// A score is one round on one server.
type score struct{ broadcastMS, readings, logins, memoryKiB float64 }

// A contender is a way to run one round.
type contender struct {
	name   string
	peer   *contender
	round  func(context.Context) (score, error)
	scores []score
}

func (b *peersBench) Run(ctx context.Context, r *rig) error {
	certificate, err := newCertificate(r.dir)
	if err != nil {
		return err
	}
	http.DefaultTransport.(*http.Transport).TLSClientConfig = certificate.trust.Clone() // for the API
	plain := &contender{name: "Mosquitto", round: func(ctx context.Context) (score, error) { return b.mosquitto(ctx, r, nil) }}
	secure := &contender{name: "Mosquitto, TLS", round: func(ctx context.Context) (score, error) { return b.mosquitto(ctx, r, certificate) }}
	contenders := []*contender{plain}
	if slices.Contains(b.Only, "bbolt") {
		contenders = append(contenders, &contender{name: "Kingfleet", peer: plain,
			round: func(ctx context.Context) (score, error) { return b.kingfleet(ctx, r, false, nil) }})
	}
	if slices.Contains(b.Only, "postgres") {
		contenders = append(contenders, &contender{name: "Kingfleet, PostgreSQL", peer: plain,
			round: func(ctx context.Context) (score, error) { return b.kingfleet(ctx, r, true, nil) }})
	}
	if slices.Contains(b.Only, "tls") {
		contenders = append(contenders, secure, &contender{name: "Kingfleet, TLS", peer: secure,
			round: func(ctx context.Context) (score, error) { return b.kingfleet(ctx, r, false, certificate) }})
	}

	for round := range b.Rounds {
		for _, c := range contenders {
			s, err := c.round(ctx)
			if r.reset(); err != nil {
				return fmt.Errorf("%s: %w", c.name, err)
			}
			c.scores = append(c.scores, s)
			progress("round %d, %s: %.0f", round+1, c.name, s)
		}
	}

	rows := []string{"\tBroadcast, ms\tReadings a second\tLogins a second\tKiB a connection"}
	for _, c := range contenders {
		rows = append(rows, c.name+
			c.cell(func(s score) float64 { return s.broadcastMS })+
			c.cell(func(s score) float64 { return s.readings })+
			c.cell(func(s score) float64 { return s.logins })+
			c.cell(func(s score) float64 { return s.memoryKiB }))
	}
	return printTable(fmt.Sprintf("%d devices, a socket each; median of %d rounds, and its ratio to Mosquitto's", b.Devices, b.Rounds), rows...)
}

func (c *contender) cell(figure func(score) float64) string {
	if c.peer == nil {
		return fmt.Sprintf("\t%.0f", c.median(figure))
	}
	return fmt.Sprintf("\t%.0f (%.2f ×)", c.median(figure), c.median(figure)/c.peer.median(figure))
}

func (c *contender) median(figure func(score) float64) float64 {
	var values []float64
	for _, s := range c.scores {
		values = append(values, figure(s))
	}
	return median(values)
}

func (b *peersBench) mosquitto(ctx context.Context, r *rig, certificate *certificate) (score, error) {
	server, at, err := r.mosquitto(certificate)
	if err != nil {
		return score{}, err
	}
	backEnd, err := newController(at)
	if err != nil {
		return score{}, err
	}
	logins := make([]login, b.Devices)
	for i := range logins {
		logins[i] = directLogin(i)
		logins[i].key = ""
	}
	s, _, err := b.measure(ctx, server, at, logins, func() error { return backEnd.broadcast(logins) })
	return s, err
}

func (b *peersBench) kingfleet(ctx context.Context, r *rig, postgres bool, certificate *certificate) (score, error) {
	var server *kingfleet
	secureAddr, err := testbed.FindFreeAddr()
	switch {
	case err != nil:
	case certificate == nil:
		server, err = r.kingfleetOn(postgres)
	default:
		server, err = r.kingfleet("--mqtts", secureAddr, "--tls-cert", certificate.file, "--tls-key", certificate.file)
	}
	if err != nil {
		return score{}, err
	}
	if certificate != nil {
		server.endpoint = endpoint{secureAddr, certificate.trust}
	}
	logins, err := server.enrollAndRestart(ctx, b.Devices, 0)
	if err != nil {
		return score{}, err
	}
	s, c, err := b.measure(ctx, server.process, server.endpoint, logins, func() error { return server.shed(ctx) })
	if err != nil {
		return s, err
	}
	if _, err := server.crash(); err != nil {
		return s, err
	}
	return s, server.verify(ctx, c)
}

// measure treats every server alike.
func (b *peersBench) measure(ctx context.Context, server *process, at endpoint, logins []login, broadcast func() error) (s score, c *crowd, err error) {
	idle, err := server.memoryKiB()
	if err != nil {
		return s, nil, err
	}
	began := time.Now()
	if c, err = gather(at, logins); err != nil {
		return s, nil, err
	}
	defer c.disperse()
	s.logins = float64(b.Devices) / time.Since(began).Seconds()

	took, err := c.medianBroadcast(ctx, broadcast)
	if err != nil {
		return s, nil, err
	}
	s.broadcastMS = milliseconds(took)

	time.Sleep(settleTime)
	if s.readings, err = c.flood(ctx, b.Flood); err != nil {
		return s, nil, err
	}
	used, err := server.memoryKiB()
	s.memoryKiB = (used - idle) / float64(b.Devices)
	return s, c, err
}

// medianBroadcast times three broadcasts.
func (c *crowd) medianBroadcast(ctx context.Context, send func() error) (time.Duration, error) {
	times := make([]time.Duration, 3)
	for i := range times {
		time.Sleep(settleTime)
		var err error
		if times[i], err = c.timeBroadcast(ctx, send); err != nil {
			return 0, err
		}
	}
	return median(times), nil
}
