package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/job"
)

// One server meets every limit, just under and far over. Its memory is capped, so
// holding on to what it should refuse would end it.
func TestEachLimitAdmitsItsMostAndRefusesMore(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.enroll(4)
	s.capMemory(1 << 30)
	for name, try := range map[string]func(*testing.T, *server){
		"packet":           tryPacketSize,
		"reading":          tryReadingSize,
		"message rate":     tryMessageRate,
		"command":          tryCommandLimits,
		"waiting commands": tryWaitingCommands,
		"API":              tryAPILimits,
		"import":           tryImportLimits,
		"script":           tryScriptLimits,
	} {
		t.Run(name, func(t *testing.T) {
			own := *s
			own.t = t
			try(t, &own)
			if !s.ready() {
				t.Fatal("the server is no longer ready")
			}
		})
	}
}

// capMemory lets the server's writable memory grow by no more than growth bytes.
func (s *server) capMemory(growth uint64) {
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", s.Process.Pid))
	must(s.t, err)
	var other, dataPages uint64
	_, err = fmt.Sscan(string(statm), &other, &other, &other, &other, &other, &dataPages)
	must(s.t, err)
	limit := unix.Rlimit{Cur: dataPages*uint64(os.Getpagesize()) + growth, Max: unix.RLIM_INFINITY}
	must(s.t, unix.Prlimit(s.Process.Pid, unix.RLIMIT_DATA, &limit, nil))
}

// wantAnswer makes a request such as "POST /commands", and requires a status and some text in the answer.
func (s *server) wantAnswer(request string, body io.Reader, status int, text string) {
	s.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(s.t.Context(), method, s.api.URL+api.Root+path, body)
	must(s.t, err)
	r.Header.Set("Authorization", "Bearer "+adminToken)
	response, err := (&http.Client{Timeout: patience}).Do(r)
	must(s.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	must(s.t, err)
	if response.StatusCode != status || !strings.Contains(string(answer), text) {
		s.t.Errorf("%s: got %d %.300s, want %d and %q", request, response.StatusCode, answer, status, text)
	}
}

func bodyf(format string, args ...any) io.Reader {
	return strings.NewReader(fmt.Sprintf(format, args...))
}

// objectOf returns a JSON object of exactly size bytes.
func objectOf(size int) string { return `{"a":"` + strings.Repeat("x", size-len(`{"a":""}`)) + `"}` }

func nested(levels int) string {
	return strings.Repeat(`{"a":`, levels) + "1" + strings.Repeat("}", levels)
}

// endless is a body that never ends.
type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func tryPacketSize(t *testing.T, s *server) {
	d := s.connect("ac-0", v311)
	const framing = 1 + 3 + 2 + 2 // the type, and the packet's length, the topic's length and the packet id
	largest := "{}" + strings.Repeat(" ", 256<<10-framing-len(d.topic("telemetry"))-len("{}"))
	d.report(largest)
	if _, err := d.publish(d.topic("telemetry"), largest+" "); err == nil {
		t.Error("a packet one byte over the limit was acknowledged")
	}
	s.awaitTrace("ac-0", device.TraceDisconnected, "262145 bytes")
	refuseOversizedPacket(t, s, v5)
	if stored := len(s.readings("ac-0")); stored != 1 {
		t.Errorf("%d readings are stored, want 1", stored)
	}
}

func tryReadingSize(t *testing.T, s *server) {
	withFields := func(count int) string {
		fields := make([]string, count)
		for i := range fields {
			fields[i] = fmt.Sprintf(`"%d":1`, i)
		}
		return "{" + strings.Join(fields, ",") + "}"
	}
	d := s.connect("ac-1", v5)
	for _, reading := range []string{objectOf(4096), withFields(256), nested(32)} {
		d.report(reading)
	}
	for reading, reason := range map[string]string{
		objectOf(4097): "4097 bytes", objectOf(250_000): "250000 bytes", withFields(257): "more than 256 fields",
		nested(33): "more than 32 levels", strings.Repeat("[", 250_000): "not JSON",
	} {
		d.report(reading)
		s.awaitTrace("ac-1", device.TraceUnreadable, reason)
	}
	if stored := len(s.readings("ac-1")); stored != 3 {
		t.Errorf("%d readings are stored, want 3", stored)
	}
}

func tryMessageRate(t *testing.T, s *server) {
	const count = 300
	d, start := s.connect("ac-2", v311), time.Now()
	for range count {
		must(t, d.post(d.topic("telemetry"), "{}"))
	}
	for range count {
		_, err := d.read()
		must(t, err)
	}
	if stored, took := len(s.readings("ac-2")), time.Since(start); stored != count || took < time.Second {
		t.Errorf("%d of %d readings were stored in %v; want all, and slowed", stored, count, took)
	}
}

func tryCommandLimits(_ *testing.T, s *server) {
	for _, c := range []struct {
		field  string
		status int
		text   string
	}{
		{`"params":` + objectOf(16<<10), 201, ""},
		{`"params":` + objectOf(16<<10+1), 422, "the most is 16384"},
		{`"params":` + objectOf(1_000_000), 422, "the most is 16384"},
		{`"params":` + nested(31), 201, ""},
		{`"params":` + nested(32), 400, "the most is 32"},
		{`"params":` + nested(150_000), 400, "the most is 32"},
		{`"ttl":"720h"`, 201, ""},
		{`"ttl":"720h1s"`, 422, "30 days"},
		{`"ttl":"2562047h"`, 422, "30 days"},
		{`"ends_at":"9999-12-31T23:59:59Z"`, 422, "30 days"},
	} {
		s.wantAnswer("POST /commands", bodyf(`{"name":"blink","target":{"device":"ac-0"},%s}`, c.field), c.status, c.text)
	}
}

func tryWaitingCommands(t *testing.T, s *server) {
	const command = `{"name":"blink","target":{"device":"ac-3"},"priority":%q}`
	var senders errgroup.Group
	senders.SetLimit(8)
	refusals := make(chan error, 1020)
	for range cap(refusals) {
		senders.Go(func() error {
			_, err := api.Call[api.Command](t.Context(), s.api, http.MethodPost, "/commands", json.RawMessage(fmt.Sprintf(command, "normal")))
			if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Status == http.StatusTooManyRequests {
				refusals <- err
				return nil
			}
			return err
		})
	}
	must(t, senders.Wait())
	if accepted := cap(refusals) - len(refusals); accepted != 1000 {
		t.Errorf("%d commands were accepted, want 1000", accepted)
	}
	s.send(command, "emergency")
}

func tryAPILimits(_ *testing.T, s *server) {
	const device = `{"id":"padded"}`
	s.wantAnswer("POST /devices", bodyf("%s%s", device, strings.Repeat(" ", 1<<20-len(device))), 201, "padded")
	s.wantAnswer("POST /devices", bodyf("%s%s", device, strings.Repeat(" ", 1<<20-len(device)+1)), 413, "")
	s.wantAnswer("POST /devices", endless(' '), 413, "")
	s.wantAnswer("POST /devices", bodyf(`{"id":%q}`, strings.Repeat("a", 128)), 201, "")
	s.wantAnswer("POST /devices", bodyf(`{"id":%q}`, strings.Repeat("a", 129)), 422, "128")
	s.wantAnswer("POST /devices", bodyf(`{"id":%q}`, strings.Repeat("a", 1_000_000)), 422, "128")
	s.wantAnswer("GET /devices?limit=1000", nil, 200, "padded")
	s.wantAnswer("GET /devices?limit=1000000000", nil, 422, "1000")
}

// Five million rows take too long for this test; package sheet tries that limit with a smaller one.
func tryImportLimits(_ *testing.T, s *server) {
	s.wantAnswer("POST /devices/import", bodyf("id\nwide%s\n", strings.Repeat(",", 32<<20)), 422, "row 2")
}

func tryScriptLimits(t *testing.T, s *server) {
	padded := func(size int) string { return "return 1 //" + strings.Repeat("x", size-len("return 1 //")) }
	for _, c := range []struct {
		script string
		status int
		text   string
	}{
		{padded(256 << 10), 200, `"result":1`},
		{padded(256<<10 + 1), 200, "the most is 262144"},
		{padded(1_000_000), 200, "the most is 262144"},
		{"return len(make([]byte, 100<<20))", 200, `"succeeded"`},
		{"return len(make([]byte, 100<<30))", 200, "memory"},
	} {
		s.wantAnswer("POST /scripts/test", bodyf(`{"script":%q}`, c.script), c.status, c.text)
	}
	for printed, whole := range map[int]bool{60 << 10: true, 8 << 20: false} {
		trial, err := api.Post[api.ScriptTrial](t.Context(), s.api.Patient(), "/scripts/test", api.ScriptTest{Script: fmt.Sprintf(`fmt.Println(strings.Repeat("x", %d))`, printed)})
		must(t, err)
		if kept := len(trial.Log); trial.Status != job.RunSucceeded || kept > 64<<10 || whole != (kept > printed) {
			t.Errorf("of %d bytes printed, %d were kept; the run %s", printed, kept, trial.Status)
		}
	}
}
