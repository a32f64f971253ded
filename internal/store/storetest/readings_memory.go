package storetest

import (
	"fmt"
	"strings"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
)

var memoryPromises = telemetryPromises{
	"LargeReadingsAreQueriedSealedAndScannedInBoundedMemory": func(f telemetry) {
		const devices, rounds = 1000, 20 // 80 MB
		fields := reading.Fields(`"text":"` + strings.Repeat("x", 4000) + `"`)
		batch := make([]reading.Reading, devices)
		for round := range rounds {
			for i := range batch {
				batch[i] = readingAt(fleet.DeviceNumber(i), time.Duration(round)*time.Second, 1)
				batch[i].Fields = fields
			}
			f.append(batch...)
		}
		within := func(mostMiB int, what string, work func()) {
			peak := PeakMiB(work)
			if f.Logf("%s took %d MiB", what, peak); peak > mostMiB {
				f.Errorf("want at most %d", mostMiB)
			}
		}
		within(32, "a query of the log", func() {
			page, _, err := f.DeviceReadings(f.Context(), store.ReadingQuery{Device: 7, Limit: 1})
			f.ok(err)
			f.equal("readings", len(page), 1)
		})
		within(32, "following", func() {
			count := 0
			must(f.FollowReadings(f.Context(), store.ReadingFollow{}, func(some []reading.Reading) { count += len(some) }))(f)
			f.equal("readings", count, devices*rounds)
		})
		within(64, "sealing and folding", func() { f.seal(100 * oneDay) })
		within(64, "a scan", func() {
			count := 0
			f.ok(f.ScanReadings(f.Context(), store.ReadingScan{}, func(own []reading.Reading) error {
				count += len(own)
				return nil
			}))
			f.equal("readings", count, devices*rounds)
		})
	},

	"DeviceWithMoreThanAPageLosesNothingAndKeepsItsOrder": func(f telemetry) {
		const each = 1500
		var want []string
		padding := strings.Repeat("x", 4000)
		for message := range 4 {
			batch := []reading.Reading{readingAt(4, 0, uint64(message)), readingAt(6, 0, uint64(message))}
			for i := range each {
				// Nothing but the order of storing tells these apart.
				batch = append(batch, reading.Reading{
					Device: 5, Time: firstMidnight, ReceivedAt: firstMidnight,
					Fields: reading.Fields(fmt.Sprintf(`"n":%d,"text":"%s"`, message*each+i, padding)),
				})
				want = append(want, fmt.Sprint(message*each+i))
			}
			f.append(batch...)
			if message == 0 {
				f.seal(oneDay)
			}
		}
		numbers := func(readings []reading.Reading) (all []string) {
			for _, r := range readings {
				all = append(all, string(r.Fields[len(`"n":`):strings.IndexByte(string(r.Fields), ',')]))
			}
			return all
		}
		f.atEachStage(func() {
			scanned := f.scan(store.ReadingScan{})
			f.equal("readings scanned", len(scanned), len(want)+8)
			f.equal("scan", strings.Join(numbers(scanned[4:len(scanned)-4]), " "), strings.Join(want, " "))
			latest := must(f.LatestReading(f.Context(), 0, 5))(f)
			f.equal("latest", numbers([]reading.Reading{latest}), want[len(want)-1:])
		})
		var paged []string
		for query := (store.ReadingQuery{Device: 5, Limit: 1000}); len(paged) == 0 || query.Cursor != ""; {
			page, next, err := f.DeviceReadings(f.Context(), query)
			f.ok(err)
			f.equal("a page of large readings ends early", len(page) < query.Limit, true)
			paged, query.Cursor = append(paged, numbers(page)...), next
		}
		f.equal("pages", strings.Join(paged, " "), strings.Join(want, " "))
	},

	"ReadingStoredUnderAClockThatWasAheadIsNotTheLatest": func(f telemetry) {
		present := readingAt(1, 0, 1)
		f.append(present, readingAt(1, time.Since(firstMidnight)+100*oneDay, 2))
		latest := must(f.LatestReading(f.Context(), 0, 1))(f)
		f.equal("latest", latest, present)
	},
}
