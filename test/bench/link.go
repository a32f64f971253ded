package main

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"time"
)

// readingBit marks the packet ids of readings, so that a PUBACK tells what it is for.
const readingBit = 1 << 15

// A login is one connection to make: a device for itself, or a gateway for its devices.
type login struct {
	id, key string
	devices []string
}

// An endpoint is a server's MQTT address.
type endpoint struct {
	addr string
	tls  *tls.Config // nil for plain TCP
}

// A link is one connection.
type link struct {
	login
	socket net.Conn
	in     *bufio.Reader
	sent   atomic.Uint32 // numbers its messages
}

func (e endpoint) dial(l login, qos byte, filters ...string) (*link, error) {
	socket, err := net.Dial("tcp", e.addr)
	if err != nil {
		return nil, err
	}
	if e.tls != nil {
		socket = tls.Client(socket, e.tls)
	}
	k := &link{login: l, socket: socket, in: bufio.NewReaderSize(socket, min(1024*max(1, len(l.devices)), 16<<10))}
	err = k.request(appendConnect(nil, l.id, l.key), typeConnack, func(body []byte) bool { return body[1] == 0 })
	if err == nil {
		err = k.request(appendSubscribe(nil, qos, filters...), typeSuback, func(body []byte) bool { return !slices.Contains(body[2:], 0x80) })
	}
	if err != nil {
		_ = socket.Close()
		return nil, fmt.Errorf("%s: %w", l.id, err)
	}
	return k, nil
}

func (k *link) request(out []byte, answer byte, granted func(body []byte) bool) error {
	if _, err := k.socket.Write(out); err != nil {
		return err
	}
	var p packet
	if err := p.read(k.in); err != nil {
		return err
	}
	if p.kind != answer || !granted(p.body) {
		return fmt.Errorf("refused, with a packet of type %d", p.kind)
	}
	return nil
}

// play acknowledges each command and replies to it, until the connection ends.
func (k *link) play(c *crowd) {
	var p packet
	var out, scratch []byte
	for p.read(k.in) == nil {
		switch {
		case p.kind == typePublish && p.repeat: // its first copy was answered, and a second reply would be counted
		case p.kind == typePublish:
			topic, packetID, payload := p.publish()
			device := topic[len("devices/") : len(topic)-len("/commands")]
			opening, _, _ := bytes.Cut(payload, []byte(",")) // {"id":"…"
			ending := c.replyEnding()
			out = append(appendPublishHead(appendPuback(out, packetID), device, "replies", k.nextID(), len(opening)+len(ending)), opening...)
			c.commands.add()
			if len(ending) == len(plainEnding) {
				out = append(out, ending...)
			} else if k.write(out, ending) == nil { // a copy for each link would take gigabytes
				out = out[:0]
			}
		case p.kind == typePuback && binary.BigEndian.Uint16(p.body)&readingBit == 0:
			c.replies.add()
		case p.kind == typePuback:
			c.readingWaits.stop(k)
			if c.flooding.Load() {
				out = k.appendReading(out, &scratch, k.devices[0], c)
			}
			c.readings.add()
		}
		if len(out) > 0 && (k.in.Buffered() == 0 || len(out) > 8<<10) {
			if _, err := k.socket.Write(out); err != nil {
				return // it shows as missing answers
			}
			out = out[:0]
		}
	}
}

func (k *link) appendReading(out []byte, scratch *[]byte, device string, c *crowd) []byte {
	seq := k.sent.Add(1)
	*scratch = fmt.Appendf((*scratch)[:0], `{"seq":%d,"time":"`, seq)
	*scratch = time.Now().UTC().AppendFormat(*scratch, time.RFC3339Nano)
	*scratch = append(*scratch, `","temperature":24.5,"humidity":40,"state":"cooling"}`...)
	c.readingsSent.Add(1)
	c.readingWaits.start(k)
	return appendPublish(out, device, "telemetry", uint16(seq)|readingBit, *scratch)
}

func (k *link) sendReading(device string, c *crowd) error {
	_, err := k.socket.Write(k.appendReading(nil, new([]byte), device, c))
	return err
}

func (k *link) nextID() uint16 { return uint16(k.sent.Add(1)%(readingBit-1)) + 1 }

func (k *link) write(parts ...[]byte) error {
	_, err := (*net.Buffers)(&parts).WriteTo(k.socket)
	return err
}

// publishReadings sends a message of readings that is made already.
func (k *link) publishReadings(payload []byte) error {
	return k.write(appendPublishHead(nil, k.id, "telemetry", k.nextID()|readingBit, len(payload)), payload)
}
