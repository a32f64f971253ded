package console_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/registry"
	"github.com/kingfleet/kingfleet/internal/service/rollup"
	"github.com/kingfleet/kingfleet/test/testbed"
)

const city = 250_000

// BenchmarkConsolePages times what each page asks for, in a city that has just answered 25 broadcasts.
// first-ms is a route's first answer, and worst-ms its slowest after that.
func BenchmarkConsolePages(b *testing.B) {
	bench := newBench(b)
	bench.enrollCity()
	bench.reportCity()
	var last string
	for range 25 {
		last = bench.broadcastToCity()
	}
	bench.connectCity()

	for _, path := range []string{
		"/census", "/load", "/rollups/latest?limit=240", "/rollups/trend", "/cluster", "/scale-units", "/hold",
		"/devices?limit=50", "/devices?limit=50&search=4999", "/devices?limit=50&feeder=f7&online=false",
		"/devices/AC-0200000", "/devices/AC-0200000/readings", "/devices/AC-0200000/mailbox", "/devices/AC-0200000/commands?limit=25",
		"/commands?limit=25", "/emergencies", "/commands/ID", "/commands/ID/deliveries?limit=25&state=failed",
	} {
		b.Run(path[1:], func(b *testing.B) {
			var times []float64
			for b.Loop() {
				began := time.Now()
				bench.run([]scenario{{request: "GET " + strings.Replace(path, "ID", last, 1), status: 200}})
				times = append(times, time.Since(began).Seconds()*1000)
			}
			b.ReportMetric(times[0], "first-ms")
			b.ReportMetric(slices.Max(times[min(1, len(times)-1):]), "worst-ms")
		})
	}
}

func (b *bench) enrollCity() {
	file := []byte("id,housing_unit,neighborhood,feeder\n")
	for i := range uint32(city) {
		file = fmt.Appendf(file, "AC-%07d,Home %[1]d,n%d,f%d\n", i, i%500, i%100)
	}
	must(b.Import(b.Context(), api.Import{Content: file}))
}

// connectCity leaves one device in ten offline.
func (b *bench) connectCity() {
	online := roaring.New()
	for device := range uint32(city) {
		if device%10 != 7 {
			online.Add(device)
		}
	}
	must(b.store.ClaimSlots(b.Context(), "one", []fleet.Lease{{}}))
	b.check(b.store.SavePresence(b.Context(), "one", online, nil))
}

// reportCity stores an hour of readings, one every ten minutes, and waits for their rollups.
func (b *bench) reportCity() {
	now := time.Now()
	for unit := range fleet.ScaleUnit(city / device.DefaultScaleUnitSize) {
		for age := time.Hour; age > 0; age -= 10 * time.Minute {
			reading := []reading.Reading{{Time: now.Add(-age), ReceivedAt: now.Add(-age), Fields: `"temperature":24.5,"state":"cooling","power_kw":3.6`}}
			batch := slices.Repeat(reading, device.DefaultScaleUnitSize)
			for i := range batch {
				batch[i].Device = fleet.DeviceNumber(int(unit)*device.DefaultScaleUnitSize + i)
			}
			b.check(b.readings.AppendReadings(b.Context(), unit, batch))
		}
	}

	devices := registry.New(b.store)
	must(devices.Sync(b.Context()))
	ctx, stop := context.WithCancel(b.Context())
	var running sync.WaitGroup
	running.Go(func() {
		_ = rollup.New(rollup.Config{
			Store: b.readings, Device: devices.At, ScaleUnits: devices.ScaleUnits, Log: slog.New(slog.DiscardHandler),
			Housekeeper: func() (fleet.Lease, bool) { return fleet.Lease{}, true }, Publish: func(reading.Rollup) {},
		}).Run(ctx)
	})
	testbed.Eventually(b, "the rollups", func() bool {
		_, _, body := b.do(scenario{request: "GET /rollups/latest"})
		return strings.Contains(body, "n0")
	})
	stop()
	running.Wait()
}

// broadcastToCity has one device in ten stay silent, and one in a hundred fail.
func (b *bench) broadcastToCity() string {
	id := b.send(`{"name":"report_state","target":{"all":true}}`)
	var receipts []command.Receipt
	for device := range fleet.DeviceNumber(city) {
		switch {
		case device%100 == 0:
			receipts = append(receipts, command.Receipt{CommandID: id, Device: device, State: command.Failed, Remark: command.Remark{Reason: "the relay is stuck"}})
		case device%10 != 7:
			receipts = append(receipts, command.Receipt{CommandID: id, Device: device, State: command.Succeeded})
		}
	}
	must(b.store.RecordReceipts(b.Context(), receipts, time.Now()))
	return id
}
