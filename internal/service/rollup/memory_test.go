package rollup

import (
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
	"github.com/kingfleet/kingfleet/internal/store/storetest"
)

var arrays = flag.Int("arrays", 8, "how many arrays of 87,000 readings one device sends")

func TestRollupOfADeviceWithEndlessReadingsTakesBoundedMemory(t *testing.T) {
	const each, window = 87_000, reading.DefaultRollupWindow
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	readings, err := bolt.OpenReadings(t.TempDir())
	must(err)
	defer readings.Close()
	start := time.Now().Add(-window).Truncate(window)
	report := func(device fleet.DeviceNumber, at time.Time, fields reading.Fields, count int) {
		must(readings.AppendReadings(t.Context(), 0, slices.Repeat([]reading.Reading{{Device: device, Time: at, ReceivedAt: at, Fields: fields}}, count)))
	}
	report(1, start, `"power_kw":4`, 1)
	for i := range *arrays {
		report(1, start.Add(time.Duration(i)*time.Millisecond), "", each)
	}
	report(1, start.Add(window/4), `"power_kw":0`, 1)
	report(2, start, `"power_kw":2`, 1)

	s := New(Config{Store: readings, Device: func(fleet.DeviceNumber) *device.Device { return nil }})
	var got reading.Rollup
	began := time.Now()
	peak := storetest.PeakMiB(func() {
		must(readings.SealReadings(t.Context(), 0, start))
		parts, err := s.computeParts(t.Context(), 0, span{start, start.Add(window), window})
		must(err)
		got = parts[0].Rollups[0]
	})
	t.Logf("%d MiB, %v", peak, time.Since(began))
	if peak > 80 || got.Devices != 2 || got.Readings != int64(*arrays*each+3) || got.PowerKW.Sum != 1+2 {
		t.Errorf("%d MiB were taken for %+v", peak, got)
	}
}
