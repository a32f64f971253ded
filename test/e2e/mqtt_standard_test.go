package e2e

import (
	"bytes"
	"strings"
	"testing"

	"github.com/gorilla/websocket"
	"github.com/mochi-mqtt/server/v2/packets"
)

// The rules of each packet's form are tested in the broker's package wire.
func TestServerHoldsToTheStandardsOfMQTT(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.enroll(1)
	for name, rule := range map[string]func(*testing.T, *server){
		"CONNACK":         connackSaysWhatIsNotOffered,
		"CONNECT":         badConnectIsRefused,
		"reason codes":    refusalsHaveTheirCodes,
		"Receive Maximum": clientPastReceiveMaximumIsDisconnected,
		"WebSocket":       webSocketEndsWithACloseFrame,
	} {
		t.Run(name, func(t *testing.T) {
			own := *s
			own.t = t
			rule(t, &own)
		})
	}
}

func noClientID(pk *packets.Packet) { pk.Connect.ClientIdentifier = "" }

func connackSaysWhatIsNotOffered(t *testing.T, s *server) {
	p := s.connect("ac-0", v5, noClientID).connack.Properties
	if !p.WildcardSubAvailableFlag || !p.SubIDAvailableFlag || !p.SharedSubAvailableFlag ||
		p.WildcardSubAvailable+p.SubIDAvailable+p.SharedSubAvailable != 0 || p.TopicAliasMaximum != 0 ||
		p.ReceiveMaximum != 64 || p.MaximumPacketSize != 256<<10 || p.AssignedClientID == "" {
		t.Errorf("the properties are %+v", p)
	}
}

func badConnectIsRefused(t *testing.T, s *server) {
	for name, c := range map[string]struct {
		version byte
		change  func(*packets.Packet)
		want    byte
	}{
		"a session with no client id": {v311, func(pk *packets.Packet) { noClientID(pk); persistent(pk) }, 2},
		"MQTT 3.1":                    {3, func(pk *packets.Packet) { pk.Connect.ProtocolName = []byte("MQIsdp") }, 1},
		"a will's flag with no will":  {v5, func(pk *packets.Packet) { pk.Connect.WillRetain = true }, packets.ErrMalformedPacket.Code},
		"extended authentication":     {v5, func(pk *packets.Packet) { pk.Properties.AuthenticationMethod = "SCRAM" }, packets.ErrBadAuthenticationMethod.Code},
	} {
		d, code, err := dial(t, s.mqtt, "ac-0", keyOf("ac-0"), c.version, c.change)
		if must(t, err); code != c.want || d.awaitClose() != 0 {
			t.Errorf("%s: code %#x, want %#x and no DISCONNECT", name, code, c.want)
		}
	}
	if _, code, err := dial(t, s.mqtt, "ac-0", keyOf("ac-0"), v311, func(pk *packets.Packet) { pk.Connect.WillRetain = true }); err == nil {
		t.Errorf("a malformed CONNECT of 3.1.1 got a CONNACK, with code %#x", code)
	}
}

func refusalsHaveTheirCodes(t *testing.T, s *server) {
	d := s.listen("ac-0", v5)
	wantCode(t, "shared", d.subscribe("$share/g/"+d.topic("commands"), 1), v5, 0, packets.ErrSharedSubscriptionsNotSupported)
	wantCode(t, "invalid", d.subscribe("devices/#/commands", 1), v5, 0, packets.ErrTopicFilterInvalid)
	filter := packets.Subscription{Filter: d.topic("commands")}
	unsubscribe := packets.Packet{FixedHeader: packets.FixedHeader{Type: packets.Unsubscribe, Qos: 1}, PacketID: 9, Filters: packets.Subscriptions{filter, filter}}
	if codes := d.exchange(unsubscribe, packets.Unsuback).ReasonCodes; !bytes.Equal(codes, []byte{0, packets.CodeNoSubscriptionExisted.Code}) {
		t.Errorf("the codes of UNSUBACK are %#x", codes)
	}
	if unsuback := s.listen("ac-0", v311).exchange(unsubscribe, packets.Unsuback); unsuback.FixedHeader.Remaining != 2 {
		t.Errorf("an UNSUBACK of 3.1.1 has %d bytes", unsuback.FixedHeader.Remaining)
	}

	for sent, want := range map[string]packets.Code{
		"\x10\x0d\x00\x04MQTT\x05\x02\x00\x00\x00\x00\x00": packets.ErrProtocolViolation,
		"\x30\x06\x00\x00\x03\x23\x00\x01":                 packets.ErrTopicAliasInvalid,
		"\x30\x04\x00\x01#\x00":                            packets.ErrTopicNameInvalid,
		"\x82\x09\x00\x01\x02\x0b\x01\x00\x01t\x01":        packets.ErrSubscriptionIdentifiersNotSupported,
		"\xe0\x07\x00\x05\x11\x00\x00\x00\x01":             packets.ErrProtocolViolation, // too late to ask for a session
	} {
		d := s.connect("ac-0", v5)
		_, err := d.socket.Write([]byte(sent))
		must(t, err)
		wantCode(t, want.Reason, d.awaitClose(), v5, 0, want)
	}
}

func clientPastReceiveMaximumIsDisconnected(t *testing.T, s *server) {
	d := s.connect("ac-0", v5)
	for id := range d.connack.Properties.ReceiveMaximum + 1 {
		d.reportOnce(id+1, false)
	}
	wantCode(t, "disconnect", d.awaitClose(), v5, 0, packets.ErrReceiveMaximum)
}

func webSocketEndsWithACloseFrame(t *testing.T, s *server) {
	for kind, want := range map[int]int{websocket.BinaryMessage: websocket.CloseNormalClosure, websocket.TextMessage: websocket.CloseUnsupportedData} {
		dialer := websocket.Dialer{Subprotocols: []string{"mqtt"}}
		ws, response, err := dialer.DialContext(t.Context(), strings.Replace(s.api.URL, "http", "ws", 1)+"/mqtt", nil)
		must(t, err)
		must(t, response.Body.Close())
		must(t, ws.WriteMessage(kind, []byte("\x10\x0c\x00\x04MQTT\x04\x02\x00\x00\x00\x00"))) // with no credentials
		for err == nil {
			_, _, err = ws.ReadMessage()
		}
		if must(t, ws.Close()); !websocket.IsCloseError(err, want) {
			t.Errorf("it ended with %v, want the close code %d", err, want)
		}
	}
}
