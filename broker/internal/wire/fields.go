package wire

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mochi-mqtt/server/v2/packets"
)

// fields takes a packet's body apart. It keeps the first fault, and then yields zeros.
type fields struct {
	rest []byte
	v5   bool
	err  error
}

// require notes a fault of some kind unless ok.
func (f *fields) require(ok bool, kind error, otherwise string) {
	if !ok && f.err == nil {
		f.rest, f.err = nil, fmt.Errorf("%w: %s", kind, otherwise)
	}
}

func (f *fields) more() bool { return len(f.rest) > 0 }

func (f *fields) take(n int) (taken []byte) {
	if f.require(n <= len(f.rest), ErrMalformed, "it ends too soon"); f.err == nil {
		taken, f.rest = f.rest[:n], f.rest[n:]
	}
	return taken
}

// number reads a big-endian integer of up to four bytes.
func (f *fields) number(size int) (n uint32) {
	for _, b := range f.take(size) {
		n = n<<8 | uint32(b)
	}
	return n
}

func (f *fields) byte() byte { return byte(f.number(1)) }

func (f *fields) varint() int {
	n, size := binary.Uvarint(f.rest)
	ok := size == 1 || 1 < size && size <= 4 && f.rest[size-1] != 0
	if f.require(ok, ErrMalformed, "a variable byte integer is cut short, or too long"); !ok { // [MQTT-1.5.5-1]
		return 0
	}
	f.take(size)
	return int(n)
}

func (f *fields) binary() []byte { return f.take(int(f.number(2))) }

func (f *fields) text() []byte {
	text := f.binary()
	f.require(utf8.Valid(text) && bytes.IndexByte(text, 0) < 0, ErrMalformed, "a string is not UTF-8, or has a NUL") // [MQTT-1.5.4-1] [MQTT-1.5.4-2]
	return text
}

func (f *fields) topicName() string {
	name := string(f.text())
	f.require(!strings.ContainsAny(name, "+#"), ErrTopicName, "it has a wildcard") // [MQTT-3.3.2-2]
	return name
}

func (f *fields) packetID() uint16 {
	id := uint16(f.number(2))
	f.require(id != 0, ErrProtocol, "the packet id is 0") // [MQTT-2.2.1-3]
	return id
}

func (f *fields) flag() byte {
	flag := f.byte()
	f.require(flag <= 1, ErrProtocol, "a property that is 0 or 1 is neither")
	return flag
}

func (f *fields) positive(size int) uint32 {
	n := f.number(size)
	f.require(n > 0, ErrProtocol, "Receive Maximum or Maximum Packet Size is 0") // §3.1.2.11.3, §3.1.2.11.4
	return n
}

// properties reads those of MQTT 5 (§2.2.2) into p, but skips the ones that a server like ours has no use for.
// User properties are allowed everywhere.
func (f *fields) properties(p *packets.Properties, allowed ...byte) {
	if !f.v5 {
		return
	}
	list := fields{rest: f.take(f.varint())}
	var seen uint64
	for list.more() {
		id := list.byte()
		if id != packets.PropUser {
			list.require(slices.Contains(allowed, id), ErrMalformed, "a property does not belong to this packet")
			list.require(seen&(1<<id) == 0, ErrProtocol, "a property comes twice")
			seen |= 1 << id
		}
		list.property(id, p)
	}
	const method, data = 1 << packets.PropAuthenticationMethod, 1 << packets.PropAuthenticationData
	list.require(seen&(method|data) != data, ErrProtocol, "Authentication Data has no method") // §3.1.2.11.10
	if list.err != nil {
		f.rest, f.err = nil, list.err
	}
}

func (f *fields) property(id byte, p *packets.Properties) {
	switch id {
	case packets.PropSessionExpiryInterval:
		p.SessionExpiryInterval, p.SessionExpiryIntervalFlag = f.number(4), true
	case packets.PropReceiveMaximum:
		p.ReceiveMaximum = uint16(f.positive(2))
	case packets.PropMaximumPacketSize:
		p.MaximumPacketSize = f.positive(4)
	case packets.PropAuthenticationMethod:
		p.AuthenticationMethod = string(f.text())
	case packets.PropTopicAlias:
		f.require(false, ErrTopicAlias, "give the topic in each PUBLISH") // [MQTT-3.3.2-9]
	case packets.PropSubscriptionIdentifier:
		f.require(f.varint() > 0, ErrProtocol, "the subscription identifier is 0") // §3.8.2.1.2
		p.SubscriptionIdentifier = []int{}
	case packets.PropPayloadFormat, packets.PropRequestProblemInfo, packets.PropRequestResponseInfo:
		f.flag()
	case packets.PropTopicAliasMaximum:
		f.number(2)
	case packets.PropMessageExpiryInterval, packets.PropWillDelayInterval:
		f.number(4)
	case packets.PropCorrelationData, packets.PropAuthenticationData:
		f.binary()
	case packets.PropResponseTopic:
		f.require(!bytes.ContainsAny(f.text(), "+#"), ErrProtocol, "the response topic has a wildcard") // [MQTT-3.3.2-14]
	case packets.PropUser:
		f.text()
		f.text()
	default:
		f.text()
	}
}
