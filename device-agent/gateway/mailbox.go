package gateway

import (
	"cmp"
	"encoding/json"
	"slices"
	"sync"
	"time"
)

const (
	maxLetters = 16 // the rest stay with the server until these are answered
	maxAnswers = 64
)

// A letter is a command as the server last sent it.
type letter struct {
	ID        string    `json:"id"`
	Seq       uint64    `json:"seq"`
	Name      string    `json:"name"`
	Priority  string    `json:"priority"`
	SentAt    time.Time `json:"sent_at"`
	ExpiresAt time.Time `json:"expires_at"`
	EndsAt    time.Time `json:"ends_at"`
	Replaces  string    `json:"replaces"`
	Params    struct {
		ID any `json:"id"`
	} `json:"params"`

	payload  json.RawMessage
	received time.Time
}

func (l letter) withdraws(other letter) bool {
	return l.Replaces == other.ID || l.Name == "cancel" && l.Params.ID == other.ID
}

func inSendingOrder(a, b letter) int {
	ordinary := func(l letter) int {
		if l.Priority == "emergency" {
			return 0
		}
		return 1
	}
	return cmp.Or(ordinary(a)-ordinary(b), cmp.Compare(a.Seq, b.Seq))
}

// A mailbox is the head of a device's mailbox at the server: the commands that the
// device has not replied to. It has no I/O, and nothing in it needs to outlast a restart.
type mailbox struct {
	offering sync.Mutex // held for the whole of an offer, and before mu
	offered  offer      // the latest, whose later blocks the device may yet ask for

	mu      sync.Mutex
	letters []letter
	partial bool     // the server may have more
	answers []answer // newest last
	changed chan struct{}
}

// An answer is a reply that the server may not have yet.
type answer struct {
	id        string
	forgotten bool // the device has started afresh since
}

func (m *mailbox) put(l letter) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if slices.ContainsFunc(m.answers, func(a answer) bool { return a.id == l.ID && (l.EndsAt.IsZero() || !a.forgotten) }) {
		return
	}
	m.letters = slices.DeleteFunc(m.letters, func(other letter) bool { return other.ID == l.ID || l.withdraws(other) })
	place, _ := slices.BinarySearchFunc(m.letters, l, inSendingOrder)
	if m.letters = slices.Insert(m.letters, place, l); len(m.letters) > maxLetters {
		m.letters, m.partial = slices.Delete(m.letters, maxLetters, len(m.letters)), true
	}
	m.announce()
}

// settle takes a command out, as the device has replied to it.
func (m *mailbox) settle(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.letters = slices.DeleteFunc(m.letters, func(l letter) bool { return l.ID == id })
	m.answers = append(slices.DeleteFunc(m.answers, func(a answer) bool { return a.id == id }), answer{id: id})
	m.answers = slices.Delete(m.answers, 0, max(0, len(m.answers)-maxAnswers))
	m.announce()
}

// beginCheck reports whether the server must be asked what still stands. If so, it
// empties the mailbox, and says how many letters to expect. afresh lets the timed
// commands that the device has answered come again.
func (m *mailbox) beginCheck(now time.Time, afresh bool) (expected int, needed bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case afresh:
		for i := range m.answers {
			m.answers[i].forgotten = true
		}
		expected = maxLetters
	case m.partial && len(m.letters) == 0:
		expected = maxLetters
	case slices.ContainsFunc(m.letters, func(l letter) bool { return now.Sub(l.received) > trustFor }):
		expected = len(m.letters)
	default:
		return 0, false
	}
	m.letters, m.partial = nil, false
	return expected, true
}

// failCheck notes that the server could not be asked.
func (m *mailbox) failCheck() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.partial = true
}

// watch returns the letters, and a channel that is closed when they next change.
func (m *mailbox) watch() ([]letter, <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.changed == nil {
		m.changed = make(chan struct{})
	}
	return slices.Clone(m.letters), m.changed
}

func (m *mailbox) announce() {
	if m.changed != nil {
		close(m.changed)
		m.changed = nil
	}
}
