package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/mochi-mqtt/server/v2/packets"
)

const (
	v311 byte = 4
	v5   byte = 5

	// patience is how long a device waits for a packet before its test fails.
	patience = time.Minute
)

// eachVersion runs a test for both versions of MQTT.
func eachVersion(t *testing.T, test func(t *testing.T, version byte)) {
	for name, version := range map[string]byte{"3.1.1": v311, "5": v5} {
		t.Run(name, func(t *testing.T) { test(t, version) })
	}
}

// A mqttDevice is firmware that is not ours. It sends only the packets that its test
// tells it to, so that a test can withhold any of them.
type mqttDevice struct {
	t        testing.TB
	id       string
	version  byte
	socket   net.Conn
	in       *bufio.Reader
	packetID uint16
	connack  packets.Packet
	unread   []packets.Packet // publishes that came while it waited for something else
}

// A received is what a device receives.
type received struct {
	ID       string          `json:"id"`
	Seq      int             `json:"seq"`
	Name     string          `json:"name"`
	Params   json.RawMessage `json:"params"`
	Priority string          `json:"priority"`
	SentAt   time.Time       `json:"sent_at"`
	EndsAt   time.Time       `json:"ends_at"`
	Replaces string          `json:"replaces"`

	packet packets.Packet
}

// connect logs a device in with its key. options may change its CONNECT.
func (s *server) connect(id string, version byte, options ...func(*packets.Packet)) *mqttDevice {
	s.t.Helper()
	d, code, err := dial(s.t, s.mqtt, id, keyOf(id), version, options...)
	if err != nil || code != 0 {
		s.t.Fatalf("login of %s: code %#x, error %v", id, code, err)
	}
	return d
}

// listen logs a device in and subscribes it to its commands.
func (s *server) listen(id string, version byte, options ...func(*packets.Packet)) *mqttDevice {
	s.t.Helper()
	d := s.connect(id, version, options...)
	d.subscribe(d.topic("commands"), 1)
	return d
}

func dial(t testing.TB, addr, id, key string, version byte, options ...func(*packets.Packet)) (d *mqttDevice, code byte, err error) {
	socket, err := net.Dial("tcp", addr)
	if err != nil {
		return nil, 0, err
	}
	t.Cleanup(func() { _ = socket.Close() })
	d = &mqttDevice{t: t, id: id, version: version, socket: socket, in: bufio.NewReader(socket)}
	connect := packets.Packet{FixedHeader: packets.FixedHeader{Type: packets.Connect}, Connect: packets.ConnectParams{
		ProtocolName: []byte("MQTT"), ClientIdentifier: "the-same-for-all", Clean: true,
		Username: []byte(id), UsernameFlag: true, Password: []byte(key), PasswordFlag: key != "",
	}}
	for _, option := range options {
		option(&connect)
	}
	if err := d.write(connect); err != nil {
		return nil, 0, err
	}
	d.connack, err = d.await(packets.Connack)
	return d, d.connack.ReasonCode, err
}

func (d *mqttDevice) topic(level string) string { return "devices/" + d.id + "/" + level }

func (d *mqttDevice) hangUp() { _ = d.socket.Close() }

// subscribe returns the SUBACK's code.
func (d *mqttDevice) subscribe(filter string, qos byte) byte {
	d.t.Helper()
	code, err := d.trySubscribe(filter, qos)
	must(d.t, err)
	return code
}

func (d *mqttDevice) trySubscribe(filter string, qos byte) (byte, error) {
	d.packetID++
	err := d.write(packets.Packet{
		FixedHeader: packets.FixedHeader{Type: packets.Subscribe, Qos: 1},
		PacketID:    d.packetID,
		Filters:     packets.Subscriptions{{Filter: filter, Qos: qos}},
	})
	if err != nil {
		return 0, err
	}
	suback, err := d.await(packets.Suback)
	if err != nil {
		return 0, err
	}
	return suback.ReasonCodes[0], nil
}

// post sends a PUBLISH at QoS 1, and does not wait.
func (d *mqttDevice) post(topic, payload string) error {
	d.packetID++
	return d.write(packets.Packet{
		FixedHeader: packets.FixedHeader{Type: packets.Publish, Qos: 1},
		PacketID:    d.packetID, TopicName: topic, Payload: []byte(payload),
	})
}

// publish returns the PUBACK's code.
func (d *mqttDevice) publish(topic, payload string) (byte, error) {
	if err := d.post(topic, payload); err != nil {
		return 0, err
	}
	puback, err := d.await(packets.Puback)
	return puback.ReasonCode, err
}

func (d *mqttDevice) report(reading string) {
	d.t.Helper()
	_, err := d.publish(d.topic("telemetry"), reading)
	must(d.t, err)
}

func (d *mqttDevice) acknowledge(c received) {
	d.t.Helper()
	must(d.t, d.tryAcknowledge(c))
}

func (d *mqttDevice) tryAcknowledge(c received) error {
	return d.write(packets.Packet{FixedHeader: packets.FixedHeader{Type: packets.Puback}, PacketID: c.packet.PacketID})
}

// reply returns once the reply is acknowledged, and so stored.
func (d *mqttDevice) reply(c received, status string) {
	d.t.Helper()
	_, err := d.publish(d.topic("replies"), fmt.Sprintf(`{"id":%q,"status":%q}`, c.ID, status))
	must(d.t, err)
}

// obey takes the next command, acknowledges it and replies that it succeeded.
func (d *mqttDevice) obey() received {
	d.t.Helper()
	c := d.next()
	d.acknowledge(c)
	d.reply(c, "succeeded")
	return c
}

// next waits for a command.
func (d *mqttDevice) next() (c received) {
	d.t.Helper()
	c.packet = d.nextPublish()
	must(d.t, json.Unmarshal(c.packet.Payload, &c))
	return c
}

func (d *mqttDevice) nextPublish() (pk packets.Packet) {
	d.t.Helper()
	if len(d.unread) > 0 {
		pk, d.unread = d.unread[0], d.unread[1:]
		return pk
	}
	pk, err := d.await(packets.Publish)
	must(d.t, err)
	return pk
}

// awaitClose reads until the server closes, and returns the code of its DISCONNECT, if it sent one.
func (d *mqttDevice) awaitClose() (code byte) {
	d.t.Helper()
	for {
		pk, err := d.read()
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded):
			d.t.Fatalf("the connection of %s stayed open", d.id)
		case err != nil:
			return code
		case pk.FixedHeader.Type == packets.Disconnect:
			code = pk.ReasonCode
		}
	}
}

// await waits for a packet of one type. Any other but a PUBLISH is an error.
func (d *mqttDevice) await(kind byte) (packets.Packet, error) {
	for {
		pk, err := d.read()
		switch {
		case err != nil || pk.FixedHeader.Type == kind:
			return pk, err
		case pk.FixedHeader.Type != packets.Publish:
			return pk, fmt.Errorf("got %s, want %s", packets.PacketNames[pk.FixedHeader.Type], packets.PacketNames[kind])
		}
		d.unread = append(d.unread, pk)
	}
}

func (d *mqttDevice) read() (pk packets.Packet, err error) {
	_ = d.socket.SetReadDeadline(time.Now().Add(patience)) // a closed socket fails the read too
	first, err := d.in.ReadByte()
	if err != nil {
		return pk, err
	}
	pk.ProtocolVersion = d.version
	if pk.FixedHeader.Remaining, _, err = packets.DecodeLength(d.in); err != nil {
		return pk, err
	}
	body := make([]byte, pk.FixedHeader.Remaining)
	if _, err := io.ReadFull(d.in, body); err != nil {
		return pk, err
	}
	if err := pk.FixedHeader.Decode(first); err != nil {
		return pk, err
	}
	decoders := map[byte]func([]byte) error{
		packets.Connack: pk.ConnackDecode, packets.Publish: pk.PublishDecode, packets.Puback: pk.PubackDecode,
		packets.Suback: pk.SubackDecode, packets.Pingresp: pk.PingrespDecode, packets.Disconnect: pk.DisconnectDecode,
		packets.Pubrec: pk.PubrecDecode, packets.Pubcomp: pk.PubcompDecode, packets.Unsuback: pk.UnsubackDecode,
	}
	err = decoders[pk.FixedHeader.Type](body)
	return pk, err
}

func (d *mqttDevice) write(pk packets.Packet) error {
	pk.ProtocolVersion = d.version
	encoders := map[byte]func(*bytes.Buffer) error{
		packets.Connect: pk.ConnectEncode, packets.Publish: pk.PublishEncode, packets.Puback: pk.PubackEncode,
		packets.Subscribe: pk.SubscribeEncode, packets.Pingreq: pk.PingreqEncode, packets.Pubrel: pk.PubrelEncode, packets.Unsubscribe: pk.UnsubscribeEncode,
	}
	var out bytes.Buffer
	if err := encoders[pk.FixedHeader.Type](&out); err != nil {
		return err
	}
	_, err := d.socket.Write(out.Bytes())
	return err
}
