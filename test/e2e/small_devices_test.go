package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	agent "github.com/kingfleet/kingfleet/device-agent"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

const macAddress = "02:00:00:aa:bb:01"

func (s *server) enrollAs(ids ...string) {
	s.t.Helper()
	file := []byte("id,key\n")
	for _, id := range ids {
		file = fmt.Appendf(file, "%s,%s\n", id, keyOf(id))
	}
	_, err := s.api.Import(s.t.Context(), api.Import{Name: "fleet.csv", Content: file})
	must(s.t, err)
}

func TestIDWithColonsWorksOverHTTPAndInTheAgent(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.enrollAs(macAddress, "02")
	for _, id := range []string{macAddress, "02"} {
		s.ask(httpLogin{id, keyOf(id)}, "POST telemetry", `{"temperature":24}`, http.StatusNoContent)
		if stored := len(s.readings(id)); stored != 1 {
			t.Errorf("%s has %d readings", id, stored)
		}
	}
	s.ask(httpLogin{macAddress, keyOf("02")}, "POST telemetry", `{}`, http.StatusUnauthorized)
	s.awaitTrace(macAddress, device.TraceRefused, "wrong or revoked key")
	s.converse(macAddress, runAgent(t, agent.Config{Server: s.api.URL, ID: macAddress, Key: keyOf(macAddress)}))
}

func TestRightKeyWithTheIDInAnotherCaseIsRefusedAndTraced(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.enrollAs(macAddress, "Shelly-AB")
	upper := strings.ToUpper(macAddress)
	s.ask(httpLogin{upper, keyOf(macAddress)}, "GET commands", "", http.StatusUnauthorized)
	s.awaitTrace(macAddress, device.TraceRefused, upper)
	if _, code, _ := dial(t, s.mqtt, "shelly-ab", keyOf("Shelly-AB"), v311); code == 0 {
		t.Error("the id in lower case logs in")
	}
	s.awaitTrace("Shelly-AB", device.TraceRefused, "letter case")
}

func TestShedFitsTheStatedBufferAndOneThatIsDroppedIsTracedWithItsSize(t *testing.T) {
	t.Parallel()
	s := startServer(t, "--resend-after", "100ms")
	longest := strings.Repeat("x", 128)
	s.enrollAs("ac-17", longest)
	for _, c := range []struct {
		id, fields string
		qos        byte
		most       int
	}{
		{"ac-17", `"params":{"target_c":27}`, 1, 256},
		{longest, `"params":{"target_c":27.5},"starts_at":"` + time.Now().Add(time.Hour).Format(time.RFC3339Nano) + `"`, 0, 512},
	} {
		d := s.connect(c.id, v311)
		d.subscribe(d.topic("commands"), c.qos)
		sent := s.send(`{"name":"shed","for":"30m","priority":"emergency","target":{"device":%q},%s}`, c.id, c.fields)
		size := d.next().packet.FixedHeader.Remaining + len("\x32\xff\x01")
		if t.Log(size); size > c.most {
			t.Errorf("a shed with %s has %d bytes, want at most %d", c.fields, size, c.most)
		}
		s.awaitTrace(c.id, "unacknowledged", sent.ID)
		s.awaitTrace(c.id, "unacknowledged", fmt.Sprint(size, " bytes"))
	}
}
