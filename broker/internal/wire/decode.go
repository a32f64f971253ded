package wire

import (
	"strings"

	"github.com/mochi-mqtt/server/v2/packets"
)

// Decode fills pk with a valid packet of a kind that clients send. It shares f's body.
// A CONNECT names its own version, which pk has even if the rest is at fault.
func (f Frame) Decode(pk *packets.Packet, version byte) error {
	*pk = packets.Packet{FixedHeader: f.Header, ProtocolVersion: version}
	in := fields{rest: f.Body, v5: version == V5}
	switch f.Header.Type {
	case packets.Connect:
		in.connect(pk)
	case packets.Publish:
		in.publish(pk)
	case packets.Subscribe, packets.Unsubscribe:
		in.filters(pk)
	case packets.Puback, packets.Pubrel:
		pk.PacketID = in.packetID()
		in.reason(pk, packets.PropReasonString)
	case packets.Disconnect:
		in.reason(pk, packets.PropReasonString, packets.PropSessionExpiryInterval, packets.PropServerReference)
	case packets.Pingreq:
	case packets.Reserved:
		in.require(false, ErrMalformed, "its type is 0")
	default:
		in.require(false, ErrProtocol, "this server takes no "+strings.ToUpper(packets.PacketNames[f.Header.Type]))
	}
	in.require(!in.more(), ErrMalformed, "it goes on past its last field")
	in.require(!f.padded || !in.v5, ErrMalformed, "its length has needless bytes") // [MQTT-1.5.5-1]
	return in.err
}

func (f *fields) connect(pk *packets.Packet) {
	name, level := string(f.text()), f.byte()
	f.require(name == "MQTT" || name == "MQIsdp", ErrMalformed, "the protocol is not MQTT")        // [MQTT-3.1.2-1]
	f.require(name == "MQTT" && (level == V311 || level == V5), ErrVersion, "use MQTT 3.1.1 or 5") // [MQTT-3.1.2-2]
	if f.err != nil {
		return
	}
	pk.ProtocolVersion, f.v5 = level, level == V5

	const reserved, clean, will, willQoS, willRetain, password, username = 0x01, 0x02, 0x04, 0x18, 0x20, 0x40, 0x80
	flags, c := f.byte(), &pk.Connect
	f.require(flags&reserved == 0, ErrMalformed, "the reserved flag is set")                                             // [MQTT-3.1.2-3]
	f.require(flags&willQoS != willQoS, ErrMalformed, "the will has QoS 3")                                              // [MQTT-3.1.2-12]
	f.require(flags&will != 0 || flags&(willQoS|willRetain) == 0, ErrMalformed, "it has a will's flags, but no will")    // [MQTT-3.1.2-11] [MQTT-3.1.2-13]
	f.require(f.v5 || flags&(username|password) != password, ErrMalformed, "in MQTT 3.1.1 a password needs a user name") // 3.1.1 [MQTT-3.1.2-22]
	c.Clean, c.Keepalive = flags&clean != 0, uint16(f.number(2))
	f.properties(&pk.Properties, packets.PropSessionExpiryInterval, packets.PropReceiveMaximum, packets.PropMaximumPacketSize,
		packets.PropTopicAliasMaximum, packets.PropRequestResponseInfo, packets.PropRequestProblemInfo,
		packets.PropAuthenticationMethod, packets.PropAuthenticationData)
	c.ClientIdentifier = string(f.text())
	if flags&will != 0 { // it is never published, as nobody could subscribe to it
		f.properties(&c.WillProperties, packets.PropWillDelayInterval, packets.PropPayloadFormat, packets.PropMessageExpiryInterval,
			packets.PropContentType, packets.PropResponseTopic, packets.PropCorrelationData)
		f.topicName()
		f.binary()
	}
	if flags&username != 0 {
		c.Username = f.text()
	}
	if flags&password != 0 {
		c.Password = f.binary()
	}
}

func (f *fields) publish(pk *packets.Packet) {
	pk.TopicName = f.topicName()
	if pk.FixedHeader.Qos > 0 {
		pk.PacketID = f.packetID()
	}
	f.properties(&pk.Properties, packets.PropPayloadFormat, packets.PropMessageExpiryInterval, packets.PropContentType,
		packets.PropResponseTopic, packets.PropCorrelationData, packets.PropTopicAlias, packets.PropSubscriptionIdentifier)
	f.require(pk.Properties.SubscriptionIdentifier == nil, ErrProtocol, "a PUBLISH has a subscription identifier") // [MQTT-3.3.4-6]
	f.require(pk.TopicName != "", ErrProtocol, "the topic is empty")                                               // §3.3.2.1
	pk.Payload, f.rest = f.rest, nil
}

func (f *fields) filters(pk *packets.Packet) {
	pk.PacketID = f.packetID()
	subscribing := pk.FixedHeader.Type == packets.Subscribe
	if subscribing {
		f.properties(&pk.Properties, packets.PropSubscriptionIdentifier)
		f.require(pk.Properties.SubscriptionIdentifier == nil, ErrSubscriptionID, "subscribe without one") // §3.2.2.3.12
	} else {
		f.properties(&pk.Properties)
	}
	f.require(f.more(), ErrProtocol, "it has no topic filter") // [MQTT-3.8.3-2] [MQTT-3.10.3-2]
	for f.more() {
		s := packets.Subscription{Filter: string(f.text())}
		f.require(s.Filter != "", ErrMalformed, "a topic filter is empty") // [MQTT-4.7.3-1]
		if subscribing {
			f.options(&s)
		}
		pk.Filters = append(pk.Filters, s)
	}
}

func (f *fields) options(s *packets.Subscription) {
	const qos, noLocal, retainHandling, reserved = 0x03, 0x04, 0x30, 0xc0
	options := f.byte()
	f.require(options&reserved == 0 && (f.v5 || options&^qos == 0), ErrMalformed, "a subscription has reserved bits set") // [MQTT-3.8.3-5]
	f.require(options&qos != qos && options&retainHandling != retainHandling, ErrProtocol, "QoS or Retain Handling is 3") // §3.8.3.1
	f.require(options&noLocal == 0 || !IsShared(s.Filter), ErrProtocol, "a shared subscription has No Local")             // [MQTT-3.8.3-4]
	s.Qos = options & qos
}

// reason reads the reason code and properties with which a packet of MQTT 5 may end.
func (f *fields) reason(pk *packets.Packet, allowed ...byte) {
	if f.v5 && f.more() {
		if pk.ReasonCode = f.byte(); f.more() {
			f.properties(&pk.Properties, allowed...)
		}
	}
}

// IsShared reports whether a filter asks for a shared subscription (§4.8.2).
func IsShared(filter string) bool { return strings.HasPrefix(filter, "$share/") }

// ValidFilter reports whether each wildcard is a whole level, and # the last [MQTT-4.7.1-1] [MQTT-4.7.1-2].
func ValidFilter(filter string) bool {
	ended := false
	for level := range strings.SplitSeq(filter, "/") {
		if ended || len(level) > 1 && strings.ContainsAny(level, "+#") {
			return false
		}
		ended = level == "#"
	}
	return true
}
