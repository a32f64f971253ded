package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/device-agent/internal/clock"
)

const (
	maxOutbox = 2000 // readings

	// The server's limits on a reading, less room for seq and time.
	maxReadingSize   = 4<<10 - 64
	maxReadingFields = 256 - 2

	// maxBatch readings of the largest size fill half of an MQTT packet.
	maxBatch = 32
)

// ErrOutboxFull is returned by [Agent.Report] while 2,000 readings await the
// server.
var ErrOutboxFull = errors.New("outbox is full: the server has not taken the last 2,000 readings")

// Report queues a reading, and returns without waiting for the network. The
// reading is a struct or map that encodes as a JSON object, to which the agent
// adds seq and time. It is sent until the server has stored it, and goes to the
// journal if that takes over two seconds.
func (a *Agent) Report(reading any) error {
	fields, err := encodeReading(reading)
	if err != nil {
		return err
	}
	if err := a.outbox.add(fields); err != nil {
		return err
	}
	a.wakeSender()
	signal(a.outboxChanged)
	return nil
}

func encodeReading(reading any) ([]byte, error) {
	encoded, err := json.Marshal(reading)
	if err != nil {
		return nil, fmt.Errorf("encode reading: %w", err)
	}
	if len(encoded) > maxReadingSize {
		return nil, fmt.Errorf("reading has %d bytes of JSON; keep it to %d", len(encoded), maxReadingSize)
	}
	var fields map[string]any
	if json.Unmarshal(encoded, &fields) != nil || fields == nil {
		return nil, fmt.Errorf("reading is a %T that is not a JSON object; give a struct or a map", reading)
	}
	for _, name := range []string{"seq", "time", "age"} {
		if _, ok := fields[name]; ok {
			return nil, fmt.Errorf("reading has a field called %s; leave it out, as the agent numbers and dates readings", name)
		}
	}
	if n := countFields(fields); n > maxReadingFields {
		return nil, fmt.Errorf("reading has %d fields, nested ones included; keep it to %d", n, maxReadingFields)
	}
	return encoded, nil
}

func countFields(object map[string]any) (n int) {
	for _, v := range object {
		nested, _ := v.(map[string]any)
		n += max(1, countFields(nested))
	}
	return n
}

// An outbox holds readings, oldest first, until the server acknowledges them.
type outbox struct {
	mu       sync.Mutex
	readings []queuedReading
	offered  int // how many have been sent on the present connection
	seq      uint64

	staleOnDisk bool // the journal holds readings that are acknowledged
}

type queuedReading struct {
	fields []byte
	seq    uint64
	taken  time.Time // by the system's clock
	// stamp is set at the first sending, when the server's time is known, and
	// then kept, so that the server can tell a repeat.
	stamp time.Time
	saved date // as the journal has it; zero if it does not
}

func (r *queuedReading) estimate(c *clock.Clock) time.Time {
	return c.At(r.taken).Truncate(time.Millisecond)
}

func (o *outbox) add(fields []byte) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.readings) >= maxOutbox {
		return ErrOutboxFull
	}
	o.seq++
	o.readings = append(o.readings, queuedReading{fields: fields, seq: o.seq, taken: time.Now()})
	return nil
}

// nextBatch returns the next n readings to send, as a JSON array. If redated is
// set, the journal must learn of their times first, or it could repeat them under others.
func (o *outbox) nextBatch(c *clock.Clock) (payload []byte, n int, redated bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	n = min(len(o.readings)-o.offered, maxBatch)
	if n == 0 {
		return nil, 0, false
	}
	for i := o.offered; i < len(o.readings); i++ { // all at once, so that one write will do
		if r := &o.readings[i]; r.stamp.IsZero() {
			r.stamp = r.estimate(c)
			redated = redated || r.saved != date{} && r.saved != date{Time: r.stamp}
		}
	}
	for i := range n {
		r := &o.readings[o.offered+i]
		payload = fmt.Appendf(payload, `,{"seq":%d,"time":%q`, r.seq, r.stamp.Format(time.RFC3339Nano))
		if len(r.fields) > len("{}") {
			payload = append(payload, ',')
		}
		payload = append(payload, r.fields[1:]...)
	}
	o.offered += n
	payload[0] = '['
	return append(payload, ']'), n, redated
}

// acknowledge drops the oldest n readings.
func (o *outbox) acknowledge(n int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.staleOnDisk = o.staleOnDisk || o.readings[0].saved != date{}
	o.readings = slices.Delete(o.readings, 0, n)
	o.offered -= n
}

// rewind starts again from the oldest reading, for a new connection.
func (o *outbox) rewind() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.offered = 0
}
