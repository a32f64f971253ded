package reported_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/registry/reported"
)

var noon = time.Date(2026, 7, 23, 12, 0, 0, 0, time.UTC)

func at(device fleet.DeviceNumber, second int, fields string) reading.Reading {
	when := noon.Add(time.Duration(second) * time.Second)
	return reading.Reading{Device: device, Time: when, ReceivedAt: when, Fields: reading.Fields(fields)}
}

func take(f *reported.Fleet, readings ...reading.Reading) { f.Take(readings, noon.Add(time.Hour)) }

// shown gives each field as name=value@second.
func shown(f *reported.Fleet, device fleet.DeviceNumber) string {
	var fields []string
	for _, field := range f.Device(device).Fields {
		fields = append(fields, fmt.Sprintf("%s=%s@%.0f", field.Name, field.Value.JSON(), field.Time.Sub(noon).Seconds()))
	}
	return strings.Join(fields, " ")
}

func number(v reported.Value) float64 {
	n, _ := strconv.ParseFloat(v.Text(), 64)
	return n
}

func same[T any](t rapid.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func TestStateIsTheSameInAnyOrderAndAfterRepeats(t *testing.T) {
	corrected, numbered, renumbered := at(7, 3, `"fan":2`), at(7, 4, `"step":1`), at(7, 4, `"step":2`)
	corrected.ReceivedAt = corrected.ReceivedAt.Add(time.Minute)
	numbered.Seq, numbered.HasSeq, renumbered.Seq, renumbered.HasSeq = 8, true, 9, true
	readings := []reading.Reading{
		at(7, 1, `"mode":"cool","firmware":2.10,"fault":"E4"`), at(7, 2, `"mode":"off","fault":null`), at(7, 3, `"fan":1`),
		corrected, numbered, renumbered, at(7, 1e6, `"mode":"under a wrong clock"`),
	}
	rapid.Check(t, func(t *rapid.T) {
		var f reported.Fleet
		take(&f, rapid.Permutation(slices.Concat(readings, readings)).Draw(t, "readings")...)
		same(t, "state", shown(&f, 7), `fan=2@3 fault=null@2 firmware=2.10@1 mode="off"@2 step=2@4`)
		same(t, "last seen", f.LastSeen(7), corrected.ReceivedAt)
	})
}

func TestValueKeepsItsSpelling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		json := rapid.StringMatching(`-?(0|[1-9][0-9]{0,11})(\.[0-9]{1,9})?(e[0-9])?|"[a-z0-9.]*"|true|null|\[1\]`).Draw(t, "json")
		same(t, "JSON", reported.ValueOf(json).JSON(), json)
	})
}

func TestSelectionsAgreeWithEachDevicesLastValue(t *testing.T) {
	var f reported.Fleet
	last, random := make(map[fleet.DeviceNumber]int), rand.New(rand.NewPCG(1, 2))
	for second := range 3000 {
		device, level := random.Uint32N(600)*5, random.IntN(80)
		take(&f, at(device, second, fmt.Sprintf(`"bare":%d,"quoted":"%[1]d"`, level)))
		last[device] = level
	}
	take(&f, at(1, 0, `"bare":null,"quoted":null`))
	all, high := roaring.New(), roaring.New()
	for device, level := range last {
		if all.Add(device); level > 40 {
			high.Add(device)
		}
	}
	for _, field := range f.Names() {
		same(t, field+" > 40", f.Matching(field, func(v reported.Value) bool { return number(v) > 40 }).ToArray(), high.ToArray())
		same(t, "having "+field, f.Having(field).ToArray(), all.ToArray())
		values := make(map[fleet.DeviceNumber]int)
		for device, v := range f.Values(field) {
			values[device] = int(number(v))
		}
		same(t, "values of "+field, values, last)
	}
	same(t, "names", f.Names(), []string{"bare", "quoted"})
}

func TestDeviceThatMakesUpNamesHarmsOnlyItself(t *testing.T) {
	var f reported.Fleet
	for device := range fleet.DeviceNumber(200) {
		for i := range 300 {
			take(&f, at(device, i, fmt.Sprintf(`"mode":%d,"n%d-%[1]d":1`, i, device)))
		}
	}
	first := f.Device(0)
	if len(first.Fields) > 256 || len(first.Dropped) == 0 || first.Dropped[0].Reason != reported.NoRoom {
		t.Errorf("the first device has %d fields, and dropped %v", len(first.Fields), first.Dropped)
	}
	if kept := len(f.Device(199).Fields); kept > 64 {
		t.Errorf("a device in a full page has %d fields", kept)
	}
	mode, _ := f.Field(199, "mode")
	same(t, "a field that it had", mode.Value.JSON(), "299")
	take(&f, at(200, 1, `"brand_new":"yes"`))
	same(t, "a neighbor", shown(&f, 200), `brand_new="yes"@1`)
}

func TestValueThatIsTooLargeHidesTheOneBefore(t *testing.T) {
	var f reported.Fleet
	take(&f, at(1, 1, `"log":"short"`), at(1, 2, `"log":"`+strings.Repeat("x", reported.MaxValueBytes)+`"`))
	same(t, "fields", shown(&f, 1), "")
	same(t, "dropped", f.Device(1).Dropped, []reported.Drop{{Field: "log", Reason: reported.ValueTooLarge}})
	take(&f, at(1, 3, `"log":"brief"`))
	same(t, "fields", shown(&f, 1), `log="brief"@3`)
	same(t, "dropped", len(f.Device(1).Dropped), 0)
}

func TestErasedDeviceStaysErased(t *testing.T) {
	var f reported.Fleet
	take(&f, at(1, 1, `"mode":"cool","secret":1`), at(2, 1, `"mode":"cool"`))
	f.Erase(1)
	take(&f, at(1, 2, `"secret":2`))
	same(t, "states", []string{shown(&f, 1), shown(&f, 2)}, []string{"", `mode="cool"@1`})
	same(t, "seen", f.Seen().ToArray(), []uint32{2})
	same(t, "knows", f.Knows("secret"), false)
}

func TestWatchTellsChangesFromReports(t *testing.T) {
	var f reported.Fleet
	take(&f, at(1, 1, `"mode":"cool"`), at(2, 1, `"mode":"cool"`), at(3, 1, `"mode":"cool"`))
	w := f.Watch("mode")
	defer w.Close()
	take(&f, at(1, 2, `"mode":"off"`), at(2, 2, `"mode":"cool"`), at(3, 1, `"mode":"cool"`), at(3, 0, `"mode":"late"`), at(4, 2, `"fan":1`))
	changed, again := w.Take()
	same(t, "changed and reported", [][]uint32{changed.ToArray(), again.ToArray()}, [][]uint32{{1}, {1, 2}})
	_, again = w.Take()
	same(t, "nothing since", again.IsEmpty(), true)
}

func typical(device fleet.DeviceNumber, second int) reading.Reading {
	n := int(device) + second
	return at(device, second, fmt.Sprintf(
		`"temperature":%d.%d,"humidity":%d,"power_kw":%d.%d,"state":"cooling","mode":"cool","target_c":%d,"firmware":"2.%d","uptime":%d`,
		18+n%12, n%10, 30+n%50, n%4, n%97, 20+n%7, device%13, n))
}

// BenchmarkFleet has 2,500,000 devices with eight fields each.
func BenchmarkFleet(b *testing.B) {
	const devices = 2_500_000
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	var f reported.Fleet
	before := heap()
	for device := range fleet.DeviceNumber(devices) {
		take(&f, typical(device, 0))
	}
	bytes := (heap() - before) / devices
	for _, field := range []string{"firmware", "temperature", "uptime"} {
		b.Run("match "+field, func(b *testing.B) {
			for b.Loop() {
				f.Matching(field, func(v reported.Value) bool { return number(v) > 2.5 })
			}
			b.ReportMetric(bytes, "B/device")
		})
	}
	b.Run("take a reading", func(b *testing.B) {
		batch := make([]reading.Reading, 100_000)
		for i := range batch {
			batch[i] = typical(rand.Uint32N(devices), 1)
		}
		for i := 0; b.Loop(); i = (i + 1) % len(batch) {
			batch[i].Time = batch[i].Time.Add(time.Millisecond)
			f.Take(batch[i:i+1], noon)
		}
	})
}
