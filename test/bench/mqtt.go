package main

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"
)

// The generator shares its cores with the server, so it has its own few lines of
// MQTT 3.1.1, which allocate nothing.
const (
	typeConnect   = 1
	typeConnack   = 2
	typePublish   = 3
	typePuback    = 4
	typeSubscribe = 8
	typeSuback    = 9
)

// A packet's body is valid until the next read.
type packet struct {
	kind   byte
	repeat bool // the DUP flag of a PUBLISH
	body   []byte
}

func (p *packet) read(r *bufio.Reader) error {
	header, err := r.ReadByte()
	if err != nil {
		return err
	}
	length, err := binary.ReadUvarint(r) // MQTT's remaining length is a base-128 varint
	if err != nil {
		return err
	}
	p.kind, p.repeat = header>>4, header&0x08 != 0
	p.body = slices.Grow(p.body[:0], int(length))[:length]
	_, err = io.ReadFull(r, p.body)
	return err
}

// publish splits a PUBLISH at QoS 1.
func (p *packet) publish() (topic, packetID, payload []byte) {
	end := 2 + int(binary.BigEndian.Uint16(p.body))
	return p.body[2:end], p.body[end : end+2], p.body[end+2:]
}

// keepAliveSeconds makes a server keep its timers, and outlasts any silence in a run, so that no PINGREQ is needed.
const keepAliveSeconds = 1200

// appendConnect asks for a clean session. Without a key it is anonymous.
func appendConnect(out []byte, id, key string) []byte {
	const clean, withLogin = 0x02, 0xC0
	flags, payload := byte(clean), appendString(nil, id)
	if key != "" {
		flags, payload = flags|withLogin, appendString(appendString(payload, id), key)
	}
	body := slices.Concat(appendString(nil, "MQTT"), binary.BigEndian.AppendUint16([]byte{4, flags}, keepAliveSeconds), payload)
	return append(appendHeader(out, typeConnect<<4, len(body)), body...)
}

func appendSubscribe(out []byte, qos byte, filters ...string) []byte {
	body := []byte{0, 1}
	for _, filter := range filters {
		body = append(appendString(body, filter), qos)
	}
	return append(appendHeader(out, typeSubscribe<<4|2, len(body)), body...)
}

// appendPublish publishes at QoS 1 to devices/{device}/{level}.
func appendPublish[ID string | []byte](out []byte, device ID, level string, packetID uint16, payload []byte) []byte {
	return append(appendPublishHead(out, device, level, packetID, len(payload)), payload...)
}

func appendPublishHead[ID string | []byte](out []byte, device ID, level string, packetID uint16, payloadLength int) []byte {
	topicLength := len("devices/") + len(device) + 1 + len(level)
	out = appendHeader(out, typePublish<<4|2, 2+topicLength+2+payloadLength)
	out = append(binary.BigEndian.AppendUint16(out, uint16(topicLength)), "devices/"...)
	out = append(append(append(out, device...), '/'), level...)
	return binary.BigEndian.AppendUint16(out, packetID)
}

func appendPuback(out, packetID []byte) []byte {
	return append(out, typePuback<<4, 2, packetID[0], packetID[1])
}

func appendHeader(out []byte, header byte, length int) []byte {
	return binary.AppendUvarint(append(out, header), uint64(length))
}

func appendString(out []byte, s string) []byte {
	return append(binary.BigEndian.AppendUint16(out, uint16(len(s))), s...)
}
