package wire_test

import (
	"bufio"
	"bytes"
	"errors"
	"reflect"
	"testing"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/kingfleet/kingfleet/broker/internal/wire"
)

// A node reads a CONNECT to learn whose it is, and may then pass it on to the owner.
func FuzzRelayedPacketMeansTheSame(f *testing.F) {
	f.Add([]byte("\x10\x16\x00\x04MQTT\x04\xc2\x00\x3c\x00\x01c\x00\x02ac\x00\x01k"), false)
	f.Add([]byte("\x10\x20\x00\x04MQTT\x05\xc6\x00\x3c\x03\x21\x00\x08\x00\x00\x00\x00\x01w\x00\x01x\x00\x02ac\x00\x01k"), true)
	f.Add([]byte("\x32\x07\x00\x01t\x00\x01{}"), false)
	f.Add([]byte("\x82\x07\x00\x01\x00\x00\x01t\x01"), true)
	f.Add([]byte("\x30\xff\xff\xff\x7f"), false)
	f.Fuzz(func(t *testing.T, stream []byte, v5 bool) {
		const limit = 1024
		version := map[bool]byte{false: 4, true: wire.V5}[v5]
		frame, err := wire.ReadFrame(bufio.NewReader(bytes.NewReader(stream)), limit)
		if len(frame.Body) > limit {
			t.Fatalf("it made room for %d bytes", len(frame.Body))
		}
		if err != nil {
			return
		}
		var want, got packets.Packet
		if frame.Decode(&want, version) != nil {
			return
		}
		relayed, err := wire.ReadFrame(bufio.NewReader(bytes.NewReader(frame.Bytes())), limit)
		if err = errors.Join(err, relayed.Decode(&got, version)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v\nwant %+v", got, err, want)
		}
	})
}
