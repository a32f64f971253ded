package fleet

import (
	"cmp"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"
)

const (
	// DefaultReadingRetention is how long readings are kept.
	DefaultReadingRetention = 90 * 24 * time.Hour

	// MaxClockLead is how far ahead of the server a reading's time may be.
	MaxClockLead = 5 * time.Minute

	maxReadingBytes = 4 << 10
)

// A Reading is what a device reported at one moment.
type Reading struct {
	Device     DeviceNumber
	Time       time.Time
	ReceivedAt time.Time
	Seq        uint64
	HasSeq     bool

	// OwnTime says that Time is the device's own, and so the same in a repeat.
	OwnTime bool

	Fields Fields
}

// Repeats reports whether r is other, sent again.
func (r *Reading) Repeats(other *Reading) bool {
	return r.HasSeq && r.OwnTime && other.HasSeq && other.OwnTime &&
		r.Device == other.Device && r.Seq == other.Seq && r.Time.Equal(other.Time)
}

// MarshalJSON writes the reading as it was sent, plus received_at.
func (r Reading) MarshalJSON() ([]byte, error) {
	out := []byte("{")
	if r.HasSeq {
		out = append(strconv.AppendUint(append(out, `"seq":`...), r.Seq, 10), ',')
	}
	out = r.Time.UTC().AppendFormat(append(out, `"time":"`...), time.RFC3339Nano)
	out = append(out, `",`...)
	if r.Fields != "" {
		out = append(append(out, r.Fields...), ',')
	}
	out = r.ReceivedAt.UTC().AppendFormat(append(out, `"received_at":"`...), time.RFC3339Nano)
	return append(out, `"}`...), nil
}

// ParseReadings reads one reading or an array of them, and keeps no reference to
// payload. A bad element does not lose the others, so it may return readings as
// well as a refusal.
func ParseReadings(payload []byte, device DeviceNumber, now time.Time, retention time.Duration) ([]Reading, error) {
	if !json.Valid(payload) {
		return nil, Invalidf(`reading is not JSON like {"temperature":24.5}: %v`, json.Unmarshal(payload, new(any)))
	}
	// Finer times of arrival would tell nothing, and cost two bytes a reading.
	now = now.UTC().Truncate(time.Millisecond)
	arrival := Reading{Device: device, Time: now, ReceivedAt: now}

	text := skipSpace(strings.ToValidUTF8(string(payload), "\uFFFD"))
	if text[0] != '[' {
		reading, err := parseReading(strings.TrimSpace(text), arrival, retention)
		if err != nil {
			return nil, err
		}
		return []Reading{reading}, nil
	}

	var readings []Reading
	var firstFault error
	count := 0
	for element := range elements(text) {
		count++
		reading, err := parseReading(element, arrival, retention)
		if err == nil {
			readings = append(readings, reading)
		} else if firstFault == nil {
			firstFault = Invalidf("number %d: %v", count, err)
		}
	}
	if firstFault != nil {
		return readings, Invalidf("%d of %d readings refused; %v", count-len(readings), count, firstFault)
	}
	return readings, nil
}

func parseReading(object string, r Reading, retention time.Duration) (Reading, error) {
	switch {
	case object[0] != '{':
		return r, Invalidf(`reading is %.40q; send an object such as {"temperature":24.5}`, object)
	case len(object) > maxReadingBytes:
		return r, Invalidf("reading has %d bytes; the most is %d", len(object), maxReadingBytes)
	}
	var list fieldList
	if err := list.flatten("", object, 1); err != nil {
		return r, err
	}

	if seq := list.take("seq"); seq != "" {
		var err error
		if r.Seq, err = strconv.ParseUint(strings.TrimSuffix(seq, ".0"), 10, 64); err != nil {
			return r, Invalidf("reading's seq is %s; give a whole number from 0 up", Printable(seq, 40))
		}
		r.HasSeq = true
	}
	stated := list.take("time")
	at, err := statedTime(stated, list.value("age"), r.ReceivedAt)
	if err != nil {
		return r, err
	}
	if !at.Before(r.ReceivedAt.Add(-retention)) && !at.After(r.ReceivedAt.Add(MaxClockLead)) {
		r.Time, r.OwnTime = at.UTC(), stated != ""
	}
	r.Fields, err = list.join()
	return r, err
}

// statedTime returns the time that a device means by the JSON values of time and age.
func statedTime(value, age string, now time.Time) (time.Time, error) {
	if value == "" {
		seconds, err := strconv.ParseFloat(cmp.Or(age, "0"), 64)
		if err != nil {
			return now, nil // some other sense of the word, and so a field like any other
		}
		return now.Add(-time.Duration(microseconds(seconds)) * time.Microsecond), nil
	}
	text := unquote(value)
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return at, nil
	}
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(seconds) {
		return time.UnixMicro(microseconds(seconds)), nil
	}
	return now, Invalidf(`reading's time is %.40q; give Unix seconds, or a time with its zone such as "2026-07-23T16:00:00Z"`, text)
}

// microseconds saturates at 253 years, which a time.Duration still holds.
func microseconds(seconds float64) int64 {
	const most = 8e9
	return int64(math.Round(max(-most, min(seconds, most)) * 1e6))
}
