package broker

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/kingfleet/kingfleet/broker/internal/mailbox"
	"github.com/kingfleet/kingfleet/internal/fleet"
)

// A poller is a client for the length of one long poll. It then lingers, so
// that its device stays online until the next poll takes its place.
type poller struct {
	client
	news   bell
	linger *time.Timer // guarded by mu
}

func (p *poller) wake() { p.news.ring() }

func (p *poller) hangUp(why *cause) {
	p.news.ring()
	if p.linger != nil {
		p.linger.Stop()
	}
	if why == errTakenOver {
		go p.broker.roster.remove(&p.client) // the device has not left
	} else {
		go p.leave(why)
	}
}

func (c *client) polls() bool {
	_, ok := c.way.(*poller)
	return ok
}

func (b *Broker) poll(r *request) error {
	if err := r.require(fleet.ScopeListen); err != nil {
		return err
	}
	query := r.URL.Query()
	wait, err := time.ParseDuration(cmp.Or(query.Get("wait"), "0s"))
	if err != nil || wait < 0 || wait > maxPollWait {
		return fleet.Invalidf("wait is %.40q; give a time from 0s to %v, such as 30s", query.Get("wait"), maxPollWait)
	}
	fresh, err := strconv.ParseBool(cmp.Or(query.Get("fresh"), "false"))
	if err != nil {
		return fleet.Invalidf("fresh is %.40q; give true or false", query.Get("fresh"))
	}
	return b.atOwner(r, func(lease fleet.Lease) error {
		p := &poller{news: newBell()}
		p.broker, p.way, p.device, p.pass, p.lease = b, p, r.device, r.pass, lease
		p.mail = b.letters.NewCarrier(mailbox.MaxWindow, b.config.ResendAfter)
		p.join(r.RemoteAddr)
		letters, err := p.await(r, wait, fresh)
		if err == nil && r.Context().Err() == nil {
			p.deliver(r, letters)
		}
		return err
	})
}

// await returns as soon as there is mail, or with none after the wait.
func (p *poller) await(r *request, wait time.Duration, fresh bool) ([]mailbox.Transmission, error) {
	s := p.broker.roster.attach(&p.client, p.device)
	p.mu.Lock()
	p.mail.Open(&s.Box, false)
	p.mu.Unlock()
	defer p.rest(s)

	for timeout := time.After(wait); ; {
		if letters, err := p.collect(fresh); len(letters) > 0 || err != nil {
			return letters, err
		}
		select {
		case <-p.news:
		case <-timeout:
			return nil, nil
		case <-r.Context().Done():
			return nil, nil
		}
	}
}

func (p *poller) collect(fresh bool) (letters []mailbox.Transmission, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ended != nil {
		return nil, p.ended
	}
	now := time.Now()
	if !p.maySend(now) {
		p.putOnBeat()
		return nil, nil
	}
	for len(letters) < mailbox.MaxWindow {
		t, ok := p.mail.Next(now)
		if !ok {
			break
		}
		if fresh || !p.broker.letters.Accepted(p.device.Number, t.Letter) {
			letters = append(letters, t)
		}
	}
	return letters, nil
}

func (p *poller) rest(s *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.Close()
	p.mail = mailbox.Carrier{}
	if p.ended == nil {
		p.linger = time.AfterFunc(pollLinger, func() { p.end(errNoPoll) })
	}
}

func (p *poller) deliver(r *request, letters []mailbox.Transmission) {
	now := time.Now()
	items := make([]json.RawMessage, len(letters))
	for i, t := range letters {
		items[i] = t.Letter.AppendPayload(nil, now)
	}
	controller := http.NewResponseController(r.w)
	_ = controller.SetWriteDeadline(now.Add(writeTimeout)) // every real connection takes one
	_ = r.answer(http.StatusOK, struct {
		Items []json.RawMessage `json:"items"`
	}{items})
	if controller.Flush() == nil {
		for _, t := range letters {
			p.delivered(t)
		}
	}
}
