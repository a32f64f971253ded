package storebench

import (
	"flag"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

var houses = flag.Int("houses", 64, "houses in BenchmarkThirtyDays, each with about 7,600 readings")

// BenchmarkThirtyDays fills a store as a server would over 30 days. It stops in the
// evening, so that a query meets day blocks, hour blocks and a log that is due for sealing.
func BenchmarkThirtyDays(b *testing.B) {
	const span, sealEvery = 30 * day, 15 * time.Minute
	start := time.Date(2030, time.July, 1, 20, 0, 0, 0, time.UTC)
	onEachStore(b, func(b *testing.B, s subject) {
		t, count := newTown(b, *houses, start), 0
		for t.now.Sub(start) < span-sealEvery {
			count += s.record(b, t, sealEvery, bulk)
			s.seal(b, t, t.now.Add(time.Minute))
			if t.now.Sub(start)%(4*time.Hour) == 0 {
				s.vacuum()
			}
		}
		unsealed := s.record(b, t, sealEvery, live)
		sealedBytes, logBytes := s.size()
		b.Logf("filled: %d sealed readings in %d bytes, and %d more in a log of %d bytes", count, sealedBytes, unsealed, logBytes)

		b.Run("OneDevice", func(b *testing.B) {
			var slowest time.Duration
			returned := 0
			for b.Loop() {
				device, began := t.random.IntN(len(t.homes)), time.Now()
				page, _, err := s.DeviceReadings(b.Context(), store.ReadingQuery{Unit: unitOf(device), Device: fleet.DeviceNumber(device), From: start})
				slowest, returned = max(slowest, time.Since(began)), returned+len(page)
				if want := int(t.homes[device].seq); err != nil || len(page) != want {
					b.Fatalf("got %d readings and error %v; want %d", len(page), err, want)
				}
			}
			b.ReportMetric(float64(count+unsealed), "stored")
			b.ReportMetric(slowest.Seconds()*1000, "slowest-ms")
			b.ReportMetric(float64(returned)/float64(b.N), "readings/op")
			b.ReportMetric(float64(sealedBytes)/float64(count), "disk-B/reading")
		})
	})
}
