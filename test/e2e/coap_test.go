package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/test/testbed"
)

// The devices that a coapGateway lists.
const (
	plainDevice      = "ac-0"
	securedDevice    = "ac-1"
	unassignedDevice = "ac-2"

	presharedKey = "sixteen-byte-key"
)

// A coapGateway is one `kingfleet gateway`, with a server of its own beyond a link that can break.
type coapGateway struct {
	*process
	t           *testing.T
	server      *server
	uplink      *testbed.Link
	coap, coaps string
	dir         string
}

func startCoAPGateway(t *testing.T) *coapGateway {
	s := startServer(t)
	s.enrollBehind("gw", s.enroll(3)[:2])
	g := &coapGateway{t: t, server: s, uplink: testbed.Proxy(t, s.mqtt), coap: testbed.FreeAddr(t), coaps: testbed.FreeAddr(t), dir: t.TempDir()}
	g.start()
	g.awaitOutput(t, "msg=connected")
	return g
}

func (g *coapGateway) start() {
	devices := scratchFile(g.t, "id,key\n"+plainDevice+",\n"+securedDevice+","+presharedKey+"\n"+unassignedDevice+",\n")
	g.process = launch(g.t, []string{"KINGFLEET_KEY=" + keyOf("gw")}, program, "gateway", "--id", "gw", "--server", g.uplink.Addr,
		"--devices", devices, "--coap", g.coap, "--coaps", g.coaps, "--buffer", filepath.Join(g.dir, "buffer.db"))
	g.awaitOutput(g.t, "coap=")
	g.awaitOutput(g.t, "coaps=")
}

func scratchFile(t testing.TB, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// client starts libcoap's client as a device. It prints the header of each message, and then its payload.
func (g *coapGateway) client(as, path string, args ...string) *process {
	url := "coap://" + g.coap
	if as == securedDevice {
		url, args = "coaps://"+g.coaps, append(args, "-u", as, "-k", presharedKey)
	}
	return launch(g.t, nil, "coap-client-openssl", slices.Concat([]string{"-v", "6"}, args, []string{url + "/devices/" + path})...)
}

// ask requires an answer with a code, such as 2.05, and returns all that the client printed.
func (g *coapGateway) ask(code, as, path string, args ...string) string {
	g.t.Helper()
	p := g.client(as, path, args...)
	p.awaitExit(g.t)
	if !strings.Contains(p.output.String(), "c:"+code) {
		g.t.Fatalf("%s as %s did not get %s", path, as, code)
	}
	return p.output.String()
}

func (g *coapGateway) post(id, resource, format, payload string) {
	g.t.Helper()
	g.ask("2.04", id, id+"/"+resource, "-m", "post", "-t", format, "-f", scratchFile(g.t, payload))
}

func (g *coapGateway) offers(id, command string) bool {
	return strings.Contains(g.ask("2.05", id, id+"/commands"), command)
}

func (s *server) awaitReadings(id string, count int) (readings []api.Reading) {
	s.t.Helper()
	testbed.Eventually(s.t, fmt.Sprintf("%d readings of %s", count, id), func() bool {
		readings = s.readings(id)
		return len(readings) >= count
	})
	return readings
}

func asCBOR(t testing.TB, value map[string]any) string {
	encoded, err := cbor.Marshal(value)
	must(t, err)
	return string(encoded)
}

func TestCoAPDevicesReportAndObeyInJSONAndInCBOROverDTLS(t *testing.T) {
	t.Parallel()
	g := startCoAPGateway(t)
	s := g.server
	g.post(plainDevice, "telemetry", "json", `{"temperature":24.5}`)
	g.post(securedDevice, "telemetry", "cbor", asCBOR(t, map[string]any{"temperature": 24.5}))
	for _, id := range []string{plainDevice, securedDevice} {
		if got := string(s.awaitReadings(id, 1)[0]["temperature"]); got != "24.5" {
			t.Errorf("the temperature of %s is %s", id, got)
		}
	}

	inJSON, inCBOR := g.client(plainDevice, plainDevice+"/commands", "-s", "90"), g.client(securedDevice, securedDevice+"/commands", "-s", "90", "-A", "cbor")
	inJSON.awaitOutput(t, `{"items":[]}`)
	inCBOR.awaitOutput(t, asCBOR(t, map[string]any{"items": []any{}}))
	threeBlocks := strings.Repeat("x", 2500)
	sent := s.send(`{"name":"show","params":{"level":7,"text":%q},"target":{"devices":["ac-0","ac-1"]}}`, threeBlocks+"end")
	inJSON.awaitOutput(t, `xend"}`)
	inCBOR.awaitOutput(t, "xend")
	inCBOR.awaitOutput(t, asCBOR(t, map[string]any{"level": 7})[1:]) // less the head of the map

	g.post(plainDevice, "replies", "json", fmt.Sprintf(`{"id":%q,"status":"succeeded"}`, sent.ID))
	g.post(securedDevice, "replies", "cbor", asCBOR(t, map[string]any{"id": sent.ID, "status": "declined"}))
	s.awaitCounts(sent.ID, command.Counts{command.Succeeded: 1, command.Declined: 1})
	if g.offers(plainDevice, sent.ID) {
		t.Error("a command was offered after its reply")
	}

	withdrawn := s.send(`{"name":"blink","target":{"device":"ac-0"}}`)
	inJSON.awaitOutput(t, withdrawn.ID)
	s.cli("commands", "cancel", withdrawn.ID)
	testbed.Eventually(t, "the command to be withdrawn", func() bool { return !g.offers(plainDevice, withdrawn.ID) })
	g.terminate(t)
}

func TestCoAPGatewayRefusesWithACauseAndServesOn(t *testing.T) {
	t.Parallel()
	g := startCoAPGateway(t)
	wrongKey := launch(t, nil, "coap-client-openssl", "-u", securedDevice, "-k", "wrong", "-m", "post", "-e", `{"forged":1}`,
		"coaps://"+g.coaps+"/devices/ac-1/telemetry")
	oversized := "[" + strings.Repeat(`{"pad":"`+strings.Repeat("x", 1000)+`"},`, 70) + "{}]"
	for _, c := range []struct{ as, path, format, payload, code, cause string }{
		{plainDevice, "ac-1/telemetry", "json", `{"forged":1}`, "4.03", "only as itself"},
		{securedDevice, "ac-0/telemetry", "json", `{"forged":1}`, "4.03", "only as itself"},
		{unassignedDevice, "ac-2/telemetry", "json", `{}`, "4.03", "not assigned"},
		{plainDevice, "ac-0/telemetry", "json", `{"cut":`, "4.00", "not a reading"},
		{plainDevice, "ac-0/telemetry", "cbor", "\xa1\x01\x02", "4.00", "text keys"},
		{plainDevice, "ac-0/telemetry", "xml", "<a/>", "4.15", "JSON (50) or CBOR (60)"},
		{plainDevice, "ac-0/replies", "json", `{"id":"1","status":"done"}`, "4.00", "use running"},
		{plainDevice, "ac-0/commands", "json", `{}`, "4.05", "use GET"},
		{plainDevice, "ac-0", "json", `{}`, "4.04", "use /devices/"},
		{plainDevice, "ac-0/telemetry", "json", oversized, "4.13", "Size1:65536"},
		{securedDevice, "ac-1/telemetry", "json", oversized, "4.13", "Size1:65536"},
	} {
		if answer := g.ask(c.code, c.as, c.path, "-m", "post", "-t", c.format, "-f", scratchFile(t, c.payload)); !strings.Contains(answer, c.cause) {
			t.Errorf("the %s for %s does not say %q", c.code, c.path, c.cause)
		}
	}
	wrongKey.kill()

	for _, id := range []string{plainDevice, securedDevice} {
		g.post(id, "telemetry", "json", `{"sound":1}`)
		if readings := g.server.awaitReadings(id, 1); len(readings) != 1 || readings[0]["sound"] == nil {
			t.Errorf("the readings of %s are %s", id, readings)
		}
	}
}

func TestCoAPGatewayKeepsWhatItAcknowledgedThroughAnOutageAndAKill(t *testing.T) {
	t.Parallel()
	g := startCoAPGateway(t)
	s := g.server
	answered, canceled := s.send(`{"name":"a","target":{"device":"ac-0"}}`), s.send(`{"name":"b","target":{"device":"ac-0"}}`)
	testbed.Eventually(t, "the commands to be offered", func() bool { return g.offers(plainDevice, canceled.ID) })

	g.uplink.BlackHole() // what the gateway sends now is lost, and it is not told
	g.post(plainDevice, "replies", "json", fmt.Sprintf(`{"id":%q,"status":"succeeded"}`, answered.ID))
	g.post(plainDevice, "telemetry", "json", `[{"n":0},{"n":1}]`)
	_, err := api.Call[api.Command](t.Context(), s.api, http.MethodPost, "/commands/"+canceled.ID+"/cancel", nil)
	must(t, err)
	missed := s.send(`{"name":"c","target":{"device":"ac-0"}}`)
	g.kill()
	g.uplink.Cut()

	g.start()
	g.post(plainDevice, "telemetry", "json", `{"n":2}`)
	restored := time.Now()
	g.uplink.Restore()

	s.awaitCounts(answered.ID, command.Counts{command.Succeeded: 1})
	s.awaitReadings(plainDevice, 3)
	testbed.Eventually(t, "the missed command", func() bool { return g.offers(plainDevice, missed.ID) })
	if g.offers(plainDevice, answered.ID) || g.offers(plainDevice, canceled.ID) {
		t.Error("an answered or canceled command was offered")
	}
	for i, r := range s.readings(plainDevice) {
		var taken time.Time
		must(t, taken.UnmarshalJSON(r["time"]))
		if string(r["n"]) != fmt.Sprint(i) || taken.After(restored) {
			t.Errorf("reading %d is %s, and the uplink was restored at %v", i, r, restored)
		}
	}
}
