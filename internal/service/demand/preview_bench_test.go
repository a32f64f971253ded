package demand_test

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/control"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/registry"
	"github.com/kingfleet/kingfleet/internal/service/demand"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
)

// BenchmarkPreview has 250,000 devices that have reported every ten minutes for three hours.
func BenchmarkPreview(b *testing.B) {
	const devices = 250_000
	ctx, dir := b.Context(), b.TempDir()
	core, readings := must(bolt.Open(dir)), must(bolt.OpenReadings(dir))
	defer core.Close()
	defer readings.Close()
	enrolled := registry.New(core)
	changes := control.New(core, enrolled, device.DefaultScaleUnitSize)

	enrollments := make([]device.Enrollment, devices)
	for i := range enrollments {
		enrollments[i] = device.Enrollment{ID: strconv.Itoa(i), ProfileEdit: device.ProfileEdit{HousingUnit: new(strconv.Itoa(i))}}
	}
	must(changes.Import(ctx, enrollments, control.ImportOptions{}))
	must(core.ClaimSlots(ctx, "bench", []fleet.Lease{{}}))
	must(0, core.SavePresence(ctx, "bench", enrolled.Enrolled(), nil))
	now := afternoon.Add(35 * time.Minute)
	for at := now.Add(-3 * time.Hour); at.Before(now); at = at.Add(time.Minute) {
		reportTenth(ctx, readings, devices, at)
	}

	service := demand.New(demand.Config{
		Events: core, Commands: core, Readings: readings, Registry: enrolled, Control: changes,
		Limits: limits, Now: func() time.Time { return now },
	})
	for b.Loop() {
		if preview := must(service.Preview(ctx, ask(150_000, 2*time.Hour))); preview.Eligible != devices || preview.ShortfallKW > 0 {
			b.Fatalf("%d are eligible, and %v kW short", preview.Eligible, preview.ShortfallKW)
		}
	}
}

// reportTenth stores one minute's readings, and seals them as the housekeeper would.
func reportTenth(ctx context.Context, readings *bolt.Readings, devices int, at time.Time) {
	for unit := range devices / device.DefaultScaleUnitSize {
		var batch []reading.Reading
		for i := at.Minute() % 10; i < device.DefaultScaleUnitSize; i += 10 {
			fields := fmt.Sprintf(`"temperature":2%d.%d,"humidity":45,"state":"cooling","power_kw":%d.5`, 2+i%3, i%7, 2+i%3)
			batch = append(batch, reading.Reading{Device: uint32(unit*device.DefaultScaleUnitSize + i), Time: at, ReceivedAt: at, Fields: reading.Fields(fields)})
		}
		must(0, readings.AppendReadings(ctx, fleet.ScaleUnit(unit), batch))
		must(0, readings.SealReadings(ctx, fleet.ScaleUnit(unit), at))
	}
}
