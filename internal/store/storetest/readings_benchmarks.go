package storetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
)

// BenchmarkTelemetry measures a store on made-up readings. open returns an empty
// one, and a function that reclaims dead space and gives its sealed readings' bytes on disk.
func BenchmarkTelemetry(b *testing.B, open func(testing.TB) (_ store.Telemetry, sealedBytes func() int64)) {
	const interval = 10 * time.Minute

	b.Run("Append", func(b *testing.B) {
		s, _ := open(b)
		batch := newHouses(1000).report(0)
		for b.Loop() {
			telemetry{checker{b}, s}.append(batch...)
		}
		b.ReportMetric(float64(b.N*len(batch))/b.Elapsed().Seconds(), "readings/s")
	})

	// A full scale unit at its usual rate, with its blocks still in hours.
	b.Run("AppendAndSeal", func(b *testing.B) {
		s, sealedBytes := open(b)
		f, houses := telemetry{checker{b}, s}, newHouses(device.DefaultScaleUnitSize)
		for i := 0; b.Loop(); i++ {
			b.StopTimer()
			readings := houses.report(time.Duration(i) * interval)
			b.StartTimer()
			for batch := range slices.Chunk(readings, 1000) {
				f.append(batch...)
			}
			f.seal(time.Duration(i+2) * interval)
		}
		count := float64(b.N * len(houses.all))
		b.ReportMetric(count/b.Elapsed().Seconds(), "readings/s")
		b.ReportMetric(float64(sealedBytes())/count, "B/reading")
	})

	// A query reads only its own band's blocks, so a few bands cost it what a full unit would.
	b.Run("ThirtyDays", func(b *testing.B) {
		s, sealedBytes := open(b)
		f, houses := telemetry{checker{b}, s}, newHouses(256)
		const span = 30 * oneDay
		for day := time.Duration(0); day < span; day += oneDay {
			var readings []reading.Reading
			for at := day; at < day+oneDay; at += interval {
				readings = append(readings, houses.report(at)...)
			}
			f.append(readings...)
			f.seal(day + oneDay)
			sealedBytes() // a real day leaves time to reclaim space
		}
		const each = int(span / interval)
		for b.Loop() {
			f.equal("readings", len(f.pages(store.ReadingQuery{Device: 100, From: firstMidnight, To: firstMidnight.Add(span)})), each)
		}
		b.ReportMetric(float64(sealedBytes())/float64(each*len(houses.all)), "B/reading")
	})
}

// houses report values that wander at random, at times that are exact to the millisecond.
type houses struct {
	random *rand.Rand
	all    []house
}

type house struct {
	seq                            uint64
	temperature, humidity, ratedKW float64
}

func newHouses(count int) *houses {
	h := &houses{random: rand.New(rand.NewPCG(1, 1))}
	for range count {
		h.all = append(h.all, house{0, 21 + 6*h.random.Float64(), 35 + 20*h.random.Float64(), 2 + 3*h.random.Float64()})
	}
	return h
}

func (h *houses) report(after time.Duration) []reading.Reading {
	milliseconds := func(n int) time.Duration { return time.Duration(h.random.IntN(n)) * time.Millisecond }
	readings := make([]reading.Reading, len(h.all))
	for i := range h.all {
		home := &h.all[i]
		home.seq++
		home.temperature += h.random.NormFloat64() / 4
		home.humidity += h.random.NormFloat64() / 2
		state, power := "idle", 0.0
		if h.random.IntN(2) == 0 {
			state, power = "cooling", home.ratedKW+h.random.NormFloat64()/20
		}
		r := readingAt(fleet.DeviceNumber(i), after+milliseconds(60_000), home.seq)
		r.ReceivedAt = r.Time.Add(milliseconds(200))
		r.Fields = reading.Fields(fmt.Sprintf(`"temperature":%.2f,"humidity":%.1f,"state":%q,"power_kw":%.2f`, home.temperature, home.humidity, state, power))
		readings[i] = r
	}
	return readings
}
