package linuxagent

import (
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	agent "github.com/kingfleet/kingfleet/device-agent"
)

func readText(t *testing.T, text string) (Table, error) {
	path := filepath.Join(t.TempDir(), "programs.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path)
}

func TestArgumentsStayAsTheyAreWritten(t *testing.T) {
	table, err := readText(t, "\uFEFF---\r\n007: {run: [echo, no, ~, null, 010, 1e5, 'a b']}\r\n---\r\n")
	if want := (arguments{"echo", "no", "~", "null", "010", "1e5", "a b"}); err != nil || !slices.Equal(table["007"].Run, want) {
		t.Errorf("got %v, error %v", table, err)
	}
}

func TestBadTableIsRefusedWithItsCause(t *testing.T) {
	for text, cause := range map[string]string{
		"# nothing":                           "names no command",
		"a: {run: df -h}":                     "there is no shell",
		"a: {run: []}":                        "give run",
		"a: {begin: [df]}":                    "begin and end",
		"a: {run: [df], timeuot: 1s}":         "timeuot",
		"a: {run: [df], timeout: 30}":         "timeout: 30s",
		"a: {run: [df], timeout: 0s}":         "timeout is 0s",
		"a: {run: [df, [-h]]}":                "list of words",
		"a: {run: [df]}\na: {run: [ls]}":      "already defined",
		"a: {run: [df]}\n---\nb: {run: [ls]}": "second document",
		"restore: {run: [df]}":                "handles this command itself",
	} {
		if _, err := readText(t, text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got error %v, want %q", text, err, cause)
		}
	}
}

func TestOutputIsCutToFitAReply(t *testing.T) {
	r, err := run(t.Context(), arguments{"sh", "-c", "head -c 1000000 /dev/zero; head -c 1000000 /dev/zero >&2"}, time.Minute, agent.Command{})
	encoded, _ := json.Marshal(r)
	if err != nil || !r.Truncated || len(r.Stdout) != maxOutput || len(encoded) > 128<<10 {
		t.Errorf("kept %d bytes, %d as JSON; truncated %v, error %v", len(r.Stdout), len(encoded), r.Truncated, err)
	}
}

func TestProgramIsKilledAtItsTimeout(t *testing.T) {
	r, err := run(t.Context(), arguments{"sh", "-c", "sleep 600 & sleep 600"}, 50*time.Millisecond, agent.Command{})
	if err == nil || err.Error() != "timed out after 50ms" || r.ExitCode != -1 {
		t.Errorf("got %+v, error %v", r, err)
	}
}

// A crowdedOutbox is full at every other call.
type crowdedOutbox struct {
	full     bool
	readings []string
}

func (o *crowdedOutbox) Report(reading any) error {
	if o.full = !o.full; o.full {
		return agent.ErrOutboxFull
	}
	o.readings = append(o.readings, string(reading.(json.RawMessage)))
	return nil
}

func TestReadingsOutlastBadLinesAndAFullOutbox(t *testing.T) {
	var outbox crowdedOutbox
	lines := "\uFEFF{\"n\":1}\r\n\n[1]\n{\"cut\":\n" + strings.Repeat(" ", 2*maxLine) + "{\"tail\":1}\n{\"n\":2}"
	err := forward(t.Context(), strings.NewReader(lines), &outbox, slog.New(slog.DiscardHandler))
	if want := []string{`{"n":1}`, `{"n":2}`}; err != nil || !slices.Equal(outbox.readings, want) {
		t.Errorf("got %v, error %v", outbox.readings, err)
	}
}
