package e2e

import (
	"net/http"
	"testing"

	"github.com/mochi-mqtt/server/v2/packets"
)

// connectWith logs a device in over MQTT 5 with a key or a token.
func (s *server) connectWith(id, secret string) *mqttDevice {
	s.t.Helper()
	d, code, err := dial(s.t, s.mqtt, id, secret, v5)
	if err != nil || code != 0 {
		s.t.Fatalf("login of %s: code %#x, error %v", id, code, err)
	}
	return d
}

func TestTokensAndKeysEndWhenTheyShould(t *testing.T) {
	s := startServer(t)
	ids := s.enroll(5)
	keyed := func(id string) httpLogin { return httpLogin{id, keyOf(id)} }
	tokenFor := func(id, body string) httpLogin {
		return httpLogin{secret: s.ask(keyed(id), "POST token", body, http.StatusOK).Token}
	}
	const reading = `{"power_kw":1}`

	// A scope limits a token, on both ways in.
	sender, listener := tokenFor(ids[0], `{"scope":"send"}`), tokenFor(ids[0], `{"scope":"listen"}`)
	s.ask(sender, "POST telemetry", reading, http.StatusNoContent)
	s.ask(sender, "GET commands", "", http.StatusForbidden)
	s.ask(listener, "GET commands", "", http.StatusOK)
	s.ask(listener, "POST telemetry", reading, http.StatusForbidden)
	s.ask(listener, "POST token", "", http.StatusForbidden)
	s.ask(keyed(ids[0]), "POST token", `{"ttl":"25h"}`, http.StatusBadRequest)
	sending := s.connectWith(ids[0], sender.secret)
	if code := sending.subscribe(sending.topic("commands"), 1); code != packets.ErrNotAuthorized.Code {
		t.Errorf("a token that only sends got the SUBACK code %#x", code)
	}
	if _, code, _ := dial(t, s.mqtt, ids[1], sender.secret, v5); code == 0 {
		t.Error("one device's token let another in")
	}
	s.changeDevice(ids[0], "revoke-tokens")
	sending.awaitClose()
	s.ask(sender, "POST telemetry", reading, http.StatusUnauthorized)
	s.ask(keyed(ids[0]), "POST telemetry", reading, http.StatusNoContent)

	// A connection ends with its token, and with its key's overlap.
	brief := tokenFor(ids[1], `{"ttl":"5s"}`)
	byToken, byOldKey := s.connectWith(ids[1], brief.secret), s.connect(ids[2], v5)
	rotated := httpLogin{ids[2], s.ask(keyed(ids[2]), "POST key", `{"overlap":"5s"}`, http.StatusOK).Key}
	byOldKey.report(reading)
	byToken.awaitClose()
	byOldKey.awaitClose()
	s.ask(brief, "POST telemetry", reading, http.StatusUnauthorized)
	s.ask(keyed(ids[2]), "POST telemetry", reading, http.StatusUnauthorized)
	s.ask(rotated, "POST telemetry", reading, http.StatusNoContent)

	// Revocation ends a poll that is waiting, tokens included.
	polled := make(chan int)
	token := tokenFor(ids[3], "")
	go func() {
		answer, _ := s.tryAsk(token, "GET commands?wait=50s", "") // an error leaves no status
		polled <- answer.status
	}()
	s.awaitOnline(ids[3], true)
	s.changeDevice(ids[3], "revoke")
	if status := <-polled; status != http.StatusUnauthorized {
		t.Errorf("a revoked device's poll ended with status %d", status)
	}

	// Deactivation keeps the key.
	active := s.connect(ids[4], v5)
	s.changeDevice(ids[4], "deactivate")
	active.awaitClose()
	s.ask(keyed(ids[4]), "POST telemetry", reading, http.StatusUnauthorized)
	s.changeDevice(ids[4], "reactivate")
	s.ask(keyed(ids[4]), "POST telemetry", reading, http.StatusNoContent)
}
