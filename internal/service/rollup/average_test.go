package rollup

import (
	"fmt"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
)

// BenchmarkWindowOfAFullUnit rolls up 50,000 devices that report every ten minutes.
func BenchmarkWindowOfAFullUnit(b *testing.B) {
	readings, err := bolt.OpenReadings(b.TempDir())
	if err != nil {
		b.Fatal(err)
	}
	defer readings.Close()
	const window = reading.DefaultRollupWindow
	end := time.Now().Truncate(window)
	batch := make([]reading.Reading, device.DefaultScaleUnitSize)
	for at := end.Add(-window - reading.ValidFor); at.Before(end); at = at.Add(10 * time.Minute) {
		for i := range batch {
			fields := fmt.Sprintf(`"temperature":24.%d,"humidity":40,"state":"cooling","power_kw":3.6`, i%97)
			batch[i] = reading.Reading{Device: fleet.DeviceNumber(i), Time: at, ReceivedAt: at, Fields: reading.Fields(fields)}
		}
		if err := readings.AppendReadings(b.Context(), 0, batch); err != nil {
			b.Fatal(err)
		}
		if err := readings.SealReadings(b.Context(), 0, end); err != nil {
			b.Fatal(err)
		}
	}
	dev := &device.Device{Profile: device.Profile{Neighborhood: "elm", Feeder: "f1"}}
	s := New(Config{Store: readings, Device: func(fleet.DeviceNumber) *device.Device { return dev }})

	for b.Loop() {
		parts, err := s.computeParts(b.Context(), 0, span{end.Add(-window), end, window})
		if err != nil || parts[0].Rollups[0].Devices != device.DefaultScaleUnitSize {
			b.Fatal(parts, err)
		}
	}
}
