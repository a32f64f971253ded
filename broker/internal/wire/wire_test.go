package wire

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/mochi-mqtt/server/v2/packets"
)

func TestBadPacketIsRefusedAsWhatItIs(t *testing.T) {
	const limit = 8
	for name, c := range map[string]struct {
		bytes string
		want  error
	}{
		"PUBLISH at the limit":           {"\x30\x06\x00\x01t\x00{}", nil},
		"one byte more, before its body": {"\x30\x07", ErrTooLarge},
		"length of five bytes":           {"\x30\xff\xff\xff\xff\x7f", ErrMalformed},
		"QoS 3":                          {"\x36\x00", ErrMalformed},
		"wildcard in a topic":            {"\x30\x04\x00\x01#\x00", ErrTopicName},
		"SUBSCRIBE with no options":      {"\x82\x06\x00\x01\x00\x00\x01t", ErrMalformed},
		"a server's PINGRESP":            {"\xd0\x00", ErrProtocol},
		"link cut in the body":           {"\x30\x06\x00", io.ErrUnexpectedEOF},
	} {
		frame, err := ReadFrame(bufio.NewReader(strings.NewReader(c.bytes)), limit)
		if err == nil {
			err = frame.Decode(new(packets.Packet), V5)
		}
		if !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestEachRuleOfAPacketsFormIsHeld(t *testing.T) {
	const (
		connect, publish, pubrel, subscribe, unsubscribe, ping, disconnect = 0x10, 0x32, 0x62, 0x82, 0xa2, 0xc0, 0xe0

		old, five = "\x00\x04MQTT\x04", "\x00\x04MQTT\x05"
		clean     = "\x02\x00\x3c" // the flags, and the keep-alive
		id, topic = "\x00\x01", "\x00\x01t"
	)
	for name, c := range map[string]struct {
		version, first byte
		body           string
		want           error
	}{
		"CONNECT of 3.1.1":                {0, connect, old + clean + topic, nil},
		"CONNECT with properties":         {0, connect, five + clean + "\x08\x11\x00\x00\x00\x09\x21\x00\x01" + topic, nil},
		"another protocol":                {0, connect, "\x00\x04HTTP\x04" + clean + topic, ErrMalformed},
		"MQTT 3.1":                        {0, connect, "\x00\x06MQIsdp\x03" + clean + topic, ErrVersion},
		"level 6":                         {0, connect, "\x00\x04MQTT\x06" + clean + topic, ErrVersion},
		"reserved flag":                   {0, connect, old + "\x03\x00\x3c" + topic, ErrMalformed},
		"will's QoS with no will":         {0, connect, old + "\x0a\x00\x3c" + topic, ErrMalformed},
		"will's retain with no will":      {0, connect, old + "\x22\x00\x3c" + topic, ErrMalformed},
		"will at QoS 3":                   {0, connect, old + "\x1e\x00\x3c" + topic + topic + topic, ErrMalformed},
		"password alone in 3.1.1":         {0, connect, old + "\x42\x00\x3c" + topic + topic, ErrMalformed},
		"password alone in 5":             {0, connect, five + "\x42\x00\x3c\x00" + topic + topic, nil},
		"user name that is missing":       {0, connect, old + "\x82\x00\x3c" + topic, ErrMalformed},
		"user name that is not flagged":   {0, connect, old + clean + topic + topic, ErrMalformed},
		"NUL in the client id":            {0, connect, old + clean + "\x00\x01\x00", ErrMalformed},
		"surrogate in the client id":      {0, connect, old + clean + "\x00\x03\xed\xa0\x80", ErrMalformed},
		"Receive Maximum of 0":            {0, connect, five + clean + "\x03\x21\x00\x00" + topic, ErrProtocol},
		"Maximum Packet Size of 0":        {0, connect, five + clean + "\x05\x27\x00\x00\x00\x00" + topic, ErrProtocol},
		"property twice":                  {0, connect, five + clean + "\x06\x21\x00\x01\x21\x00\x01" + topic, ErrProtocol},
		"property of another packet":      {0, connect, five + clean + "\x02\x24\x01" + topic, ErrMalformed},
		"Request Problem Information 2":   {0, connect, five + clean + "\x02\x17\x02" + topic, ErrProtocol},
		"authentication with no method":   {0, connect, five + clean + "\x04\x16" + topic + topic, ErrProtocol},
		"packet id of 0":                  {V311, publish, topic + "\x00\x00", ErrProtocol},
		"DUP at QoS 0":                    {V311, 0x38, topic, ErrMalformed},
		"empty topic":                     {V5, publish, "\x00\x00" + id + "\x00", ErrProtocol},
		"topic alias":                     {V5, publish, topic + id + "\x03\x23\x00\x01", ErrTopicAlias},
		"PUBLISH with a subscription id":  {V5, publish, topic + id + "\x02\x0b\x01", ErrProtocol},
		"PUBREL without its flag":         {V311, pubrel - 2, id, ErrMalformed},
		"SUBSCRIBE without its flag":      {V311, subscribe - 2, id + topic + "\x01", ErrMalformed},
		"SUBSCRIBE to nothing":            {V311, subscribe, id, ErrProtocol},
		"UNSUBSCRIBE from nothing":        {V5, unsubscribe, id + "\x00", ErrProtocol},
		"SUBSCRIBE at QoS 3":              {V5, subscribe, id + "\x00" + topic + "\x03", ErrProtocol},
		"option of MQTT 5 in 3.1.1":       {V311, subscribe, id + topic + "\x05", ErrMalformed},
		"SUBSCRIBE with an identifier":    {V5, subscribe, id + "\x02\x0b\x01" + topic + "\x01", ErrSubscriptionID},
		"PINGREQ with a body":             {V311, ping, "x", ErrMalformed},
		"DISCONNECT with a code in 3.1.1": {V311, disconnect, "\x00", ErrMalformed},
		"DISCONNECT with a code in 5":     {V5, disconnect, "\x04", nil},
	} {
		frame, err := ReadFrame(bufio.NewReader(strings.NewReader(string([]byte{c.first, byte(len(c.body))})+c.body)), 128)
		if err == nil {
			err = frame.Decode(new(packets.Packet), c.version)
		}
		if !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}
