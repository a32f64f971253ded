package agent

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/device-agent/internal/uplink"
)

const (
	firstPoll = "commands?wait=0s&fresh=true" // proves the login, and brings the timed commands in force
	nextPoll  = "commands?wait=30s"

	// pollPause is the time between polls while the server answers at once with
	// commands that the device already has, and has yet to answer.
	pollPause = 500 * time.Millisecond
)

// A poller is a connection made of HTTP requests.
type poller struct {
	connection
	api     *api
	as      credentials
	in      inbox
	replied chan struct{}
	last    []string // the ids that the last poll brought
}

// A post is a message on its way, and its receipt.
type post struct {
	payload []byte
	done    chan struct{}
}

func (p post) Done() <-chan struct{} { return p.done }

// Error is nil, since a post that fails ends its connection instead.
func (p post) Error() error { return nil }

func (l *link) startPolling(ctx context.Context, as credentials, in inbox) (*connection, error) {
	api, err := newAPI(l.config, l.route.Server.String())
	if err != nil {
		return nil, err
	}
	p := &poller{api: api, as: as, in: in, replied: make(chan struct{}, 1)}
	p.life, p.end = context.WithCancelCause(ctx)
	var work sync.WaitGroup
	p.close = func() {
		p.end(net.ErrClosed)
		work.Wait()
		api.client.CloseIdleConnections()
	}
	if _, err := p.poll(firstPoll); err != nil {
		p.close()
		return nil, err
	}

	// A lane for each keeps replies in order, and never behind readings.
	lanes := map[string]chan post{uplink.Replies: make(chan post, maxInFlight), uplink.Telemetry: make(chan post, maxInFlight)}
	p.send = func(topic string, payload []byte) uplink.Receipt {
		m := post{payload, make(chan struct{})}
		lanes[topic] <- m
		return m
	}
	for topic, lane := range lanes {
		work.Go(func() { p.end(p.keepPosting(topic, lane)) })
	}
	work.Go(func() { p.end(p.keepPolling()) })
	return &p.connection, nil
}

func (p *poller) keepPolling() error {
	for {
		began := time.Now()
		news, err := p.poll(nextPoll)
		if err != nil {
			return err
		}
		// Until the server has the reply, it would only give the same again.
		var replied <-chan struct{}
		if news {
			replied = p.replied
		}
		select {
		case <-replied:
		case <-time.After(pollPause - time.Since(began)):
		case <-p.life.Done():
			return nil
		}
	}
}

// poll reports whether any command came that the last poll did not bring.
func (p *poller) poll(route string) (news bool, err error) {
	var answer struct {
		Items []json.RawMessage `json:"items"`
	}
	date, err := p.api.call(p.life, http.MethodGet, route, p.as, nil, &answer)
	if err != nil {
		return false, err
	}
	if route == firstPoll && !date.IsZero() {
		p.in.receiveTime(date)
	}
	var ids []string
	for _, item := range answer.Items {
		d, _ := parseDelivery(item) // receive tells of one that cannot be read
		ids = append(ids, d.ID)
		// A repeat would cost a write of the journal, twice a second.
		if !slices.Contains(p.last, d.ID) {
			news = true
			p.in.receive(item)
		}
	}
	p.last = ids
	return news, nil
}

func (p *poller) keepPosting(topic string, lane <-chan post) error {
	for {
		select {
		case m := <-lane:
			if err := p.deliver(topic, m.payload); err != nil {
				return err
			}
			close(m.done)
		case <-p.life.Done():
			return nil
		}
		if topic == uplink.Replies {
			signal(p.replied)
		}
	}
}

// deliver outlasts a store that is down, which must not stop the polls.
func (p *poller) deliver(topic string, payload []byte) error {
	err := p.api.persist(p.life, "send "+topic, func() error {
		_, err := p.api.call(p.life, http.MethodPost, topic, p.as, payload, nil)
		return err
	})
	if refusal, ok := errors.AsType[*problem](err); ok && refusal.status == http.StatusBadRequest {
		p.api.log.Warn("dropped a message that the server cannot read", "error", err)
		return nil
	}
	return err
}
