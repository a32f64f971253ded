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
		"wildcard in a topic":            {"\x30\x04\x00\x01#\x00", ErrMalformed},
		"SUBSCRIBE with no options":      {"\x82\x06\x00\x01\x00\x00\x01t", ErrMalformed},
		"a server's PINGRESP":            {"\xd0\x00", ErrMalformed},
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
