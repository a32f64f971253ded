package gateway

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kingfleet/kingfleet/device-agent/internal/clock"
	"github.com/kingfleet/kingfleet/device-agent/internal/uplink"
)

func TestFullBufferRefusesReadingsButKeepsThemAndTakesReplies(t *testing.T) {
	path, reading := filepath.Join(t.TempDir(), "buffer.db"), []byte(strings.Repeat("x", 1000))
	want := func(want, got error) {
		t.Helper()
		if !errors.Is(got, want) {
			t.Fatalf("got error %v, want %v", got, want)
		}
	}
	const limit = 10_500 // ten readings, with their headings
	b, err := openBuffer(path, limit, new(clock.Clock))
	want(nil, err)
	for range 10 {
		want(nil, b.add(uplink.Telemetry, "d", reading))
	}
	want(errBufferFull, b.add(uplink.Telemetry, "d", reading))
	want(nil, b.close())

	b, err = openBuffer(path, limit, new(clock.Clock))
	want(nil, err)
	defer b.close()
	want(errBufferFull, b.add(uplink.Telemetry, "d", reading))
	want(nil, b.add(uplink.Replies, "d", reading))
	var kept []record
	want(nil, b.scan(uplink.Telemetry, 0, func(r record) bool { kept = append(kept, r); return true }))
	if len(kept) != 10 {
		t.Fatalf("the buffer kept %d readings of 10", len(kept))
	}
	want(nil, b.remove(kept[:2]))
	want(nil, b.add(uplink.Telemetry, "d", reading))
}
