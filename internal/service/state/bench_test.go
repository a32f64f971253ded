package state_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/service/servicetest"
)

// BenchmarkState has one scale unit's worth of devices. Following is all that the state adds to the cost of a reading.
func BenchmarkState(b *testing.B) {
	const devices = 50_000
	w := world{servicetest.NewCluster(b)}
	w.Enroll(servicetest.OnFeeder("a", "f"))
	node, round := w.start(), 0
	report := func() {
		round++
		batch, now := make([]reading.Reading, devices), time.Now()
		for i := range batch {
			batch[i] = reading.Reading{Device: fleet.DeviceNumber(i), Time: now, ReceivedAt: now, Fields: reading.Fields(fmt.Sprintf(
				`"temperature":%d.%d,"humidity":%d,"power_kw":3.%d,"state":"cooling","mode":"cool","target_c":24`, 18+i%12, round%10, 30+i%50, (i+round)%97))}
		}
		w.Must(w.Readings.AppendReadings(b.Context(), 0, batch))
	}
	perDevice := func(b *testing.B) {
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*devices), "ns/device")
	}
	b.Run("follow a reading from the log, and again once it is sealed", func(b *testing.B) {
		for range b.N {
			b.StopTimer()
			report()
			b.StartTimer()
			w.Must(node.State.CatchUp(b.Context()))
			b.StopTimer()
			w.seal()
			b.StartTimer()
			w.Must(node.State.CatchUp(b.Context()))
		}
		perDevice(b)
	})
	b.Run("save", func(b *testing.B) {
		for range b.N {
			b.StopTimer()
			report()
			w.Must(node.State.CatchUp(b.Context()))
			w.seal()
			w.Must(node.State.CatchUp(b.Context()))
			b.StartTimer()
			w.Must(node.State.Save(b.Context()))
		}
		perDevice(b)
	})
	b.Run("load", func(b *testing.B) {
		for b.Loop() {
			w.start()
		}
		perDevice(b)
	})
}
