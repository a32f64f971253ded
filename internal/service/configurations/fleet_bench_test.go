package configurations

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/configuration"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/service/devices"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/test/testbed"
)

var fleetSize = flag.Int("devices", 100_000, "the size of BenchmarkFleet's fleet")

// BenchmarkFleet runs the real upkeep beside three configurations that the whole fleet has answered, and
// times from a change to its command's being stored.
func BenchmarkFleet(b *testing.B) {
	w := onBolt(b)
	enrollments, readings := make([]device.Enrollment, *fleetSize), make([]reading.Reading, *fleetSize)
	for i := range enrollments {
		enrollments[i] = device.Enrollment{ID: fmt.Sprintf("ac-%07d", i), ProfileEdit: device.ProfileEdit{
			Feeder: new(fmt.Sprint("F-", i/2000)), Attributes: map[string]string{"model": fmt.Sprint("X", i%7)},
		}}
		fields := fmt.Sprintf(`"firmware":"2.%d","led":0`, i%13)
		readings[i] = reading.Reading{Device: fleet.DeviceNumber(i), Time: w.now, ReceivedAt: w.now, Fields: reading.Fields(fields)}
	}
	must(w.devices.Import(b.Context(), operator, enrollments, devices.ImportOptions{}))
	w.registry.Reported.Take(readings, w.now)
	w.save("base", everyone, 0, `{"report_interval":"10m","led":1}`)
	w.save("old", where(`attributes.model == "X2" and reported.firmware < "2.10"`), 1, `{"led":2}`)
	w.save("pilot", where(`attributes.model == "pilot" and has(reported.firmware)`), 9, `{"log":"debug"}`)

	ctx, stop := context.WithCancel(b.Context())
	var upkeep sync.WaitGroup
	defer upkeep.Wait()
	defer stop()
	upkeep.Go(func() { _ = w.Reconcile(ctx, func() (fleet.Lease, bool) { return w.lease, true }, slog.Default()) })

	// timed returns how long after its start a change has all of some devices sent a text.
	timed := func(text string, devices int, change func()) time.Duration {
		var before command.Seq
		if sent := w.sent(); len(sent) > 0 {
			before = sent[0].Seq
		}
		began := time.Now()
		for change(); ; time.Sleep(10 * time.Millisecond) {
			reached := 0
			for _, c := range must(w.store.ListCommands(ctx, store.CommandQuery{Limit: 8})) {
				if c.Seq > before && strings.Contains(string(c.Params), text) {
					reached += c.Ledger.Counts().Total()
				}
			}
			if reached >= devices {
				return time.Since(began)
			}
		}
	}
	timed("led", *fleetSize, func() {})
	for _, c := range w.sent() {
		var receipts []command.Receipt
		for number := range roaring.Values(c.Recipients()) {
			receipts = append(receipts, command.Receipt{CommandID: c.ID, Device: number, State: command.Succeeded, Lease: w.lease})
		}
		must(w.store.RecordReceipts(ctx, receipts, time.Now()))
	}
	testbed.Eventually(b, "the fleet to be in sync", func() bool {
		return must(w.Configuration(ctx, operator, "base")).Standings.Count(configuration.InSync) == *fleetSize
	})

	var saved, matched time.Duration
	for i := 0; b.Loop(); i++ {
		matched = max(matched, timed("debug", 1, func() { w.enroll(enrollments[i].ID, "pilot") }))
		value := fmt.Sprintf(`{"round":%d}`, i)
		saved = max(saved, timed(value[1:len(value)-1], *fleetSize, func() { w.save("new", where(`reported.firmware >= "2.0"`), 2, value) }))
	}
	b.ReportMetric(saved.Seconds(), "worst-s-to-send-new")
	b.ReportMetric(matched.Seconds(), "worst-s-to-send-on-match")
}
