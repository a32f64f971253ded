package bolt

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/storetest"
)

// openedReadings is a store whose helpers fail the test on any error.
type openedReadings struct {
	*Readings
	t testing.TB
}

func openReadings(t testing.TB, dir string) openedReadings {
	t.Helper()
	r, err := OpenReadings(dir)
	opened := openedReadings{r, t}
	opened.must(err)
	t.Cleanup(func() { opened.must(r.Close()) })
	return opened
}

func (r openedReadings) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r openedReadings) appendOne(unit fleet.ScaleUnit) error {
	return r.AppendReadings(r.t.Context(), unit, []reading.Reading{{Time: time.Now(), ReceivedAt: time.Now()}})
}

func (r openedReadings) seal() {
	r.t.Helper()
	r.must(r.SealReadings(r.t.Context(), 0, time.Now().Add(time.Hour)))
}

func (r openedReadings) expect(want int) {
	r.t.Helper()
	page, _, err := r.DeviceReadings(r.t.Context(), store.ReadingQuery{})
	if err != nil || len(page) != want {
		r.t.Fatalf("got %d readings and error %v; want %d", len(page), err, want)
	}
}

func TestTelemetry(t *testing.T) {
	storetest.Telemetry(t, func(t testing.TB) store.Telemetry { return openReadings(t, t.TempDir()).Readings })
}

func TestDamagedUnitFailsAlone(t *testing.T) {
	metaPages := 2 * os.Getpagesize()
	damages := map[string]func([]byte) []byte{
		"overwritten": func(file []byte) []byte { return bytes.Repeat([]byte("junk"), len(file)/4) },
		"cut short":   func(file []byte) []byte { return file[:metaPages] },
		"zeroed":      func(file []byte) []byte { clear(file[metaPages:]); return file },
	}
	for name, damage := range damages {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			r := openReadings(t, dir)
			r.must(r.appendOne(1))
			r.must(r.Close())
			path := filepath.Join(dir, "readings", "unit-1-log.db")
			file, err := os.ReadFile(path)
			r.must(err)
			r.must(os.WriteFile(path, damage(file), 0o600))

			r = openReadings(t, dir)
			for range 2 {
				if err := r.appendOne(1); err == nil || !strings.Contains(err.Error(), path+" is damaged") {
					t.Errorf("got %v; want an error that names the damaged file", err)
				}
			}
			r.must(r.appendOne(0))
			r.expect(1)
		})
	}
}

func TestUnwritableUnitResumesOnceMended(t *testing.T) {
	dir := t.TempDir()
	r := openReadings(t, dir)
	obstacle := filepath.Join(dir, "readings", "unit-0-log.db")
	r.must(os.Mkdir(obstacle, 0o700))
	if r.appendOne(0) == nil {
		t.Fatal("a reading was acknowledged with nowhere to go")
	}
	r.must(os.Remove(obstacle))
	r.must(r.appendOne(0))
	r.expect(1)
}

func TestCrashBetweenSealingAndTrimmingTheLogRepeatsNothing(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "readings", "unit-0-log.db")
	r := openReadings(t, dir)
	r.must(r.appendOne(0))
	untrimmed, err := os.ReadFile(path)
	r.must(err)
	r.must(r.appendOne(0))
	r.seal()
	r.must(r.Close())
	r.must(os.WriteFile(path, untrimmed, 0o600))

	r = openReadings(t, dir)
	r.expect(2)
	r.must(r.appendOne(0))
	r.expect(3)
	r.seal()
	r.expect(3)
}
