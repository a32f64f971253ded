package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/kingfleet/kingfleet/device-agent/internal/uplink"
)

const (
	// maxInFlight is the server's cap on unacknowledged messages. Readings get
	// a part of it, so that replies pass while the server cannot store readings.
	maxInFlight        = 64
	maxBatchesInFlight = 16

	// jamTimeout is how long a full window may go without an acknowledgment.
	// Those come in order, so replies pile up behind a withheld reading; on a
	// new connection they go first.
	jamTimeout = 5 * time.Second
)

var errJammed = errors.New("the server has stopped acknowledging messages")

// A sender feeds one connection with replies, and then readings.
type sender struct {
	agent    *Agent
	conn     *connection
	inFlight []flight // oldest first
	batches  int      // how many of them are readings
	jammed   <-chan time.Time
}

type flight struct {
	uplink.Receipt
	acknowledged func()
}

func (a *Agent) wakeSender() { signal(a.news) }

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (s *sender) run(ctx context.Context) error {
	s.rewind()
	for {
		for len(s.inFlight) < maxInFlight {
			if !s.sendReply() && !s.sendReadings() {
				break
			}
		}
		if len(s.inFlight) == maxInFlight && s.jammed == nil {
			s.jammed = time.After(jamTimeout)
		}
		var oldestDone <-chan struct{}
		if len(s.inFlight) > 0 {
			oldestDone = s.inFlight[0].Done()
		}
		select {
		case <-s.agent.news:
		case <-oldestDone:
			if err := s.inFlight[0].Error(); err != nil {
				return cmp.Or(context.Cause(s.conn.life), err)
			}
			s.inFlight[0].acknowledged()
			s.inFlight, s.jammed = s.inFlight[1:], nil
		case <-s.jammed:
			return errJammed
		case <-s.conn.life.Done():
			return context.Cause(s.conn.life)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// rewind makes all that an earlier connection left unacknowledged due again.
func (s *sender) rewind() {
	a := s.agent
	a.outbox.rewind()
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, e := range a.ledger.entries {
		e.offered = false
	}
}

func (s *sender) sendReply() bool {
	a := s.agent
	a.mu.Lock()
	e := a.ledger.nextReply()
	if e == nil || a.journal.err != nil {
		a.mu.Unlock()
		return false
	}
	e.offered = true
	r, version := reply{e.ID, e.Outcome}, e.version
	a.mu.Unlock()

	payload, _ := json.Marshal(r) // its result came from Marshal
	s.inFlight = append(s.inFlight, flight{s.conn.send(uplink.Replies, payload), func() {
		a.update(func(time.Time) {
			if e.version == version {
				e.Unsent = false
				a.ledger.touch(e)
			}
		})
	}})
	return true
}

func (s *sender) sendReadings() bool {
	if s.batches == maxBatchesInFlight {
		return false
	}
	payload, n, redated := s.agent.outbox.nextBatch(&s.agent.clock)
	if n == 0 {
		return false
	}
	if redated {
		s.agent.saveOutbox()
	}
	s.batches++
	s.inFlight = append(s.inFlight, flight{s.conn.send(uplink.Telemetry, payload), func() {
		s.batches--
		s.agent.outbox.acknowledge(n)
		signal(s.agent.outboxChanged)
	}})
	return true
}
