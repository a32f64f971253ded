// Package wire reads and writes MQTT 3.1.1 and 5 packets. It has mochi's types and
// encoder, and a decoder of its own, as mochi's accepts much that the standards forbid.
//
// A clause such as [MQTT-3.1.2-3] is of MQTT 5, unless it says 3.1.1.
package wire

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/mochi-mqtt/server/v2/packets"
)

// The protocol levels.
const (
	V311 = 4
	V5   = 5
)

// Each fault of a packet is one of these.
var (
	ErrTooLarge       = errors.New("packet too large")
	ErrMalformed      = errors.New("malformed packet")
	ErrProtocol       = errors.New("protocol error")
	ErrVersion        = errors.New("unsupported version of MQTT")
	ErrTopicName      = errors.New("invalid topic name")
	ErrTopicAlias     = errors.New("topic aliases are not supported")
	ErrSubscriptionID = errors.New("subscription identifiers are not supported")
)

// A Frame is one packet, not yet decoded.
type Frame struct {
	Header packets.FixedHeader
	Body   []byte

	padded bool // whether its length took more bytes than it needed
}

// ReadFrame reads a header and then its body.
func ReadFrame(r *bufio.Reader, limit int) (Frame, error) {
	f, err := ReadHeader(r, limit)
	if err == nil {
		err = f.ReadBody(r)
	}
	return f, err
}

// ReadHeader refuses a packet of more than limit bytes.
func ReadHeader(r *bufio.Reader, limit int) (f Frame, err error) {
	first, err := r.ReadByte()
	if err != nil {
		return f, err
	}
	if err := f.Header.Decode(first); err != nil { // [MQTT-2.1.3-1]
		return f, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	for count := range 4 {
		digit, err := r.ReadByte()
		if err != nil {
			return f, err
		}
		if f.Header.Remaining |= int(digit&0x7f) << (7 * count); digit >= 0x80 {
			continue
		}
		if size := 2 + count + f.Header.Remaining; size > limit {
			return f, fmt.Errorf("%w: %d bytes, and the most is %d", ErrTooLarge, size, limit)
		}
		f.padded = count > 0 && digit == 0
		return f, nil
	}
	return f, fmt.Errorf("%w: its length has over four bytes", ErrMalformed)
}

// ReadBody reads what the header announced.
func (f *Frame) ReadBody(r *bufio.Reader) error {
	f.Body = make([]byte, f.Header.Remaining)
	_, err := io.ReadFull(r, f.Body)
	return err
}

// Weight is about the most memory that the packet takes, from its body to its answer.
func (f Frame) Weight() int {
	const perByteOfFilters = 32 // a filter of four bytes becomes a struct of a hundred
	if f.Header.Type == packets.Subscribe || f.Header.Type == packets.Unsubscribe {
		return f.Header.Remaining * perByteOfFilters
	}
	return f.Header.Remaining
}

// Bytes returns the frame as it was on the wire.
func (f Frame) Bytes() []byte {
	var out bytes.Buffer
	f.Header.Encode(&out)
	return append(out.Bytes(), f.Body...)
}

// Encode appends a packet of a kind that servers send.
func Encode(out *bytes.Buffer, pk *packets.Packet) {
	// The codec fails only on a PUBLISH that lacks a packet id, which we never make.
	switch pk.FixedHeader.Type {
	case packets.Connack:
		_ = pk.ConnackEncode(out)
	case packets.Publish:
		_ = pk.PublishEncode(out)
	case packets.Puback, packets.Pubrec, packets.Pubcomp: // one layout, MQTT 5 §3.4 to §3.7
		_ = pk.PubackEncode(out)
	case packets.Suback:
		_ = pk.SubackEncode(out)
	case packets.Unsuback:
		_ = pk.UnsubackEncode(out)
	case packets.Pingresp:
		_ = pk.PingrespEncode(out)
	case packets.Disconnect:
		_ = pk.DisconnectEncode(out)
	}
}
