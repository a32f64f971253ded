package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/mochi-mqtt/server/v2/packets"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

// Each refusal happens beside a healthy device, which must come through untouched.
func TestBadClientsAreRefusedAndTheNodeCarriesOn(t *testing.T) {
	t.Parallel()
	refusals := map[string]func(*testing.T, *server, byte){
		"wrong key":              refuseWrongKey,
		"another's subscription": refuseSubscriptions,
		"another's topic":        refusePublishes,
		"oversized packet":       refuseOversizedPacket,
		"truncated packet":       refuseTruncatedPacket,
		"broken JSON":            refuseBrokenJSON,
		"will":                   ignoreWill,
		"silence":                refuseSilence,
		"revoked key":            refuseRevokedKey,
	}
	for name, refusal := range refusals {
		t.Run(name, func(t *testing.T) {
			eachVersion(t, func(t *testing.T, version byte) {
				s := startServer(t)
				s.enroll(2)
				healthy := s.listen("ac-1", version)
				refusal(t, s, version)
				s.wantNothingMore(healthy)
				if stored := s.readings("ac-1"); len(stored) > 0 {
					t.Errorf("the healthy device has readings that it never sent: %v", stored)
				}
			})
		})
	}
}

// wantCode checks a reason code against the one for a version.
func wantCode(t *testing.T, what string, got, version, onV311 byte, onV5 packets.Code) {
	t.Helper()
	if want := map[byte]byte{v311: onV311, v5: onV5.Code}[version]; got != want {
		t.Errorf("%s: code %#x, want %#x", what, got, want)
	}
}

func refuseWrongKey(t *testing.T, s *server, version byte) {
	for _, login := range [][2]string{{"ac-0", "guess"}, {"ac-0", ""}, {"ac-1", keyOf("ac-0")}, {"stranger", keyOf("ac-0")}} {
		d, code, err := dial(t, s.mqtt, login[0], login[1], version)
		must(t, err)
		wantCode(t, strings.Join(login[:], " "), code, version, 5, packets.ErrBadUsernameOrPassword)
		d.awaitClose()
	}
	s.awaitTrace("ac-0", device.TraceRefused, "wrong or revoked key")
}

func refuseSubscriptions(t *testing.T, s *server, version byte) {
	d := s.connect("ac-0", version)
	for _, filter := range []string{"devices/ac-1/commands", "devices/+/commands", "devices/ac-0/#", "#", "statistics/elm", "$SYS/#"} {
		want := packets.ErrNotAuthorized
		if strings.ContainsAny(filter, "+#") {
			want = packets.ErrWildcardSubscriptionsNotSupported
		}
		wantCode(t, filter, d.subscribe(filter, 1), version, 0x80, want)
	}
	s.awaitTrace("ac-0", device.TraceRefused, "devices/+/commands")
}

func refusePublishes(t *testing.T, s *server, version byte) {
	for _, topic := range []string{"devices/ac-1/telemetry", "devices/ac-1/commands", "devices/ac-0/commands", "statistics/elm"} {
		code, err := s.connect("ac-0", version).publish(topic, `{"id":"x","name":"shed"}`)
		if version == v311 && err == nil || version == v5 && code != packets.ErrNotAuthorized.Code {
			t.Errorf("%s: code %#x, error %v", topic, code, err)
		}
	}
	s.awaitTrace("ac-0", device.TraceRefused, "devices/ac-1/telemetry")
}

func refuseOversizedPacket(t *testing.T, s *server, version byte) {
	d := s.connect("ac-0", version)
	_, err := d.socket.Write([]byte{packets.Publish << 4, 0xff, 0xff, 0xff, 0x7f}) // announces 256 MiB
	must(t, err)
	wantCode(t, "disconnect", d.awaitClose(), version, 0, packets.ErrPacketTooLarge)
	s.awaitTrace("ac-0", device.TraceDisconnected, "the most is 262144")
}

func refuseTruncatedPacket(t *testing.T, s *server, version byte) {
	d := s.connect("ac-0", version)
	_, err := d.socket.Write([]byte{packets.Subscribe<<4 | 2, 6, 0, 1, 0, 0, 1, 'x'}) // a filter without its options
	must(t, err)
	wantCode(t, "disconnect", d.awaitClose(), version, 0, packets.ErrMalformedPacket)
	s.awaitTrace("ac-0", device.TraceDisconnected, "malformed")
}

func refuseBrokenJSON(t *testing.T, s *server, version byte) {
	d := s.connect("ac-0", version)
	d.report(`{"temperature":`)
	d.reply(received{ID: "x"}, "done")
	d.reply(received{ID: "no-such-command"}, "succeeded")
	d.report(`{"temperature":24}`)
	for _, reason := range []string{"JSON", "use running, succeeded", "no-such-command"} {
		s.awaitTrace("ac-0", device.TraceUnreadable, reason)
	}
	if stored := s.readings("ac-0"); len(stored) != 1 {
		t.Errorf("stored %v, want only the sound reading", stored)
	}
}

func ignoreWill(_ *testing.T, s *server, version byte) {
	for _, topic := range []string{"devices/ac-1/commands", "devices/ac-1/telemetry"} {
		d := s.connect("ac-0", version, func(pk *packets.Packet) {
			pk.Connect.WillFlag, pk.Connect.WillRetain = true, true
			pk.Connect.WillTopic, pk.Connect.WillPayload = topic, []byte(`{"id":"x","name":"shed"}`)
		})
		s.awaitOnline("ac-0", true)
		d.hangUp()
		s.awaitOnline("ac-0", false)
	}
}

func refuseSilence(t *testing.T, s *server, version byte) {
	d := s.connect("ac-0", version, func(pk *packets.Packet) { pk.Connect.Keepalive = 1 })
	wantCode(t, "disconnect", d.awaitClose(), version, 0, packets.ErrKeepAliveTimeout)
}

func refuseRevokedKey(t *testing.T, s *server, version byte) {
	d := s.listen("ac-0", version)
	_, err := api.Call[api.Device](t.Context(), s.api, http.MethodPost, "/devices/ac-0/revoke", nil)
	must(t, err)
	wantCode(t, "disconnect", d.awaitClose(), version, 0, packets.ErrNotAuthorized)
	if _, code, _ := dial(t, s.mqtt, "ac-0", keyOf("ac-0"), version); code == 0 {
		t.Error("the revoked key still logs in")
	}
}
