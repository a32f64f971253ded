// Package wire reads and writes MQTT 3.1.1 and 5 packets with mochi's codec. It
// adds what the codec leaves to its caller: framing, a size limit, and safety
// from packets on which it panics.
package wire

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/mochi-mqtt/server/v2/packets"
)

// V5 is the protocol level of MQTT 5. That of 3.1.1 is 4.
const V5 = 5

var (
	ErrTooLarge  = errors.New("packet too large")
	ErrMalformed = errors.New("malformed packet")
)

// A Frame is one packet, not yet decoded.
type Frame struct {
	Header packets.FixedHeader
	Body   []byte
}

// ReadFrame refuses a packet of more than limit bytes before reading its body.
func ReadFrame(r *bufio.Reader, limit int) (f Frame, err error) {
	first, err := r.ReadByte()
	if err != nil {
		return f, err
	}
	if err := f.Header.Decode(first); err != nil {
		return f, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	length, lengthBytes, err := packets.DecodeLength(r)
	switch size := 1 + lengthBytes + length; {
	case err != nil && errors.Is(err, packets.ErrMalformedVariableByteInteger): // the comparison allocates
		return f, fmt.Errorf("%w: %w", ErrMalformed, err)
	case err != nil:
		return f, err
	case size > limit:
		return f, fmt.Errorf("%w: %d bytes, and the most is %d", ErrTooLarge, size, limit)
	}
	f.Header.Remaining = length
	f.Body = make([]byte, length)
	_, err = io.ReadFull(r, f.Body)
	return f, err
}

// Bytes returns the frame as it was on the wire.
func (f Frame) Bytes() []byte {
	var out bytes.Buffer
	f.Header.Encode(&out)
	return append(out.Bytes(), f.Body...)
}

// Decode fills pk with a valid packet of a kind that clients send. It shares f's body.
func (f Frame) Decode(pk *packets.Packet, version byte) (err error) {
	defer func() {
		// The codec indexes past the end of some truncated packets, such as a v5 SUBSCRIBE.
		if recover() != nil {
			err = errors.New("it ends too soon")
		}
		if err != nil {
			err = fmt.Errorf("%w: %w", ErrMalformed, err)
		}
	}()

	*pk = packets.Packet{FixedHeader: f.Header, ProtocolVersion: version}
	switch f.Header.Type {
	case packets.Connect:
		if err := pk.ConnectDecode(f.Body); err != nil {
			return err
		}
		// Wills are accepted and ignored, even the empty ones that the codec refuses.
		pk.Connect.WillFlag, pk.Connect.WillRetain = false, false
		return nil
	case packets.Publish:
		return firstFault(pk.PublishDecode(f.Body), pk.PublishValidate(0))
	case packets.Subscribe:
		return firstFault(pk.SubscribeDecode(f.Body), pk.SubscribeValidate())
	case packets.Unsubscribe:
		return firstFault(pk.UnsubscribeDecode(f.Body), pk.UnsubscribeValidate())
	case packets.Puback:
		return pk.PubackDecode(f.Body)
	case packets.Pubrel:
		return pk.PubrelDecode(f.Body)
	case packets.Pingreq, packets.Disconnect:
		return nil
	}
	return fmt.Errorf("clients do not send packets of type %d", f.Header.Type)
}

func firstFault(decoding error, validation packets.Code) error {
	if decoding == nil && validation != packets.CodeSuccess {
		return validation
	}
	return decoding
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
