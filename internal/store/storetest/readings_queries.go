package storetest

import (
	"errors"
	"math"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
)

var readingPromises = telemetryPromises{
	"ReadingsComeBackExactlyAndOldestFirst": func(f telemetry) {
		first, second, third := readingAt(7, time.Hour+1, math.MaxUint64), readingAt(7, 2*time.Hour, 0), readingAt(7, 3*oneDay, 5)
		second.HasSeq, second.OwnTime, second.Fields = false, false, ""
		third.Fields = `"a.b":-0.050,"é\"":[1, {"x":null}],"big":1e400,"zero":-0`
		f.append(second, readingAt(8, 0, 1))
		f.append(third, first)
		f.atEachStage(func() {
			f.equal("readings", f.pages(store.ReadingQuery{Device: 7}), []reading.Reading{first, second, third})
		})
	},

	"RangeTakesItsStartAndLeavesItsEnd": func(f telemetry) {
		all := []reading.Reading{readingAt(1, time.Hour-1, 1), readingAt(1, time.Hour, 2), readingAt(1, oneDay-1, 3), readingAt(1, oneDay, 4)}
		f.append(all...)
		f.atEachStage(func() {
			f.equal("page", f.pages(store.ReadingQuery{Device: 1, From: all[1].Time, To: all[3].Time}), all[1:3])
			f.equal("scan", f.scan(store.ReadingScan{From: all[1].Time, To: all[3].Time}), all[1:3])
			f.equal("backward range", f.pages(store.ReadingQuery{Device: 1, From: all[3].Time, To: all[0].Time}), all[:0])
			far := store.ReadingQuery{Device: 1, From: firstMidnight.AddDate(-2000, 0, 0), To: firstMidnight.AddDate(7000, 0, 0)}
			f.equal("far bounds", f.pages(far), all)
		})
	},

	"RepeatIsReturnedOnceWhereverTheFirstLies": func(f telemetry) {
		original := readingAt(1, time.Hour, 41)
		repeat := original
		repeat.ReceivedAt = repeat.ReceivedAt.Add(time.Minute)
		f.append(original, repeat)
		f.atEachStage(func() {
			f.append(repeat)
			f.equal("readings", f.scan(store.ReadingScan{}), []reading.Reading{original})
		})
	},

	"ReadingsThatLackTimeOrSeqAreNeverMerged": func(f telemetry) {
		noSeq, noTime := readingAt(1, time.Hour, 0), readingAt(1, time.Hour, 1)
		noSeq.HasSeq, noTime.OwnTime = false, false
		all := []reading.Reading{noSeq, noSeq, noTime, noTime, readingAt(1, time.Hour, 2)}
		f.append(all...)
		f.atEachStage(func() { f.equal("readings", f.scan(store.ReadingScan{}), all) })
	},

	"CursorResumesAmongReadingsOfOneInstant": func(f telemetry) {
		var all []reading.Reading
		for i := range uint64(11) {
			r := readingAt(1, time.Duration(i/5)*oneDay, 20-i)
			r.Seq, r.HasSeq = 0, false
			all = append(all, r)
		}
		f.append(all...)
		f.atEachStage(func() {
			for _, limit := range []int{1, 2, 5, 11} {
				f.equal("pages", f.pages(store.ReadingQuery{Device: 1, Limit: limit}), all)
			}
		})
		_, _, err := f.DeviceReadings(f.Context(), store.ReadingQuery{Device: 1, Cursor: "page two"})
		f.equal("a made-up cursor is invalid", errors.Is(err, fleet.ErrInvalid), true)
	},

	"LatestIsByTimeAndNotByArrival": func(f telemetry) {
		latest := readingAt(1, 2*oneDay, 1)
		f.append(readingAt(1, 0, 2), latest, readingAt(2, 5*oneDay, 3))
		f.atEachStage(func() {
			f.append(readingAt(1, oneDay, 4))
			got := must(f.LatestReading(f.Context(), 0, 1))(f)
			f.equal("latest", got, latest)
			_, err := f.LatestReading(f.Context(), 0, 3)
			f.equal("a silent device's is not found", errors.Is(err, fleet.ErrNotFound), true)
		})
	},

	"ScanKeepsToItsUnitAndDevices": func(f telemetry) {
		all := []reading.Reading{readingAt(1, 0, 1), readingAt(2, 0, 1), readingAt(49_999, 0, 1), readingAt(math.MaxUint32, 0, 1)}
		elsewhere := []reading.Reading{readingAt(3, 0, 1)}
		f.append(all...)
		f.ok(f.AppendReadings(f.Context(), 1, elsewhere))
		f.atEachStage(func() {
			f.equal("chosen", f.scan(store.ReadingScan{Devices: roaring.BitmapOf(2, 3, 49_999, math.MaxUint32)}), all[1:])
			f.equal("other unit", f.scan(store.ReadingScan{Unit: 1}), elsewhere)
			f.equal("unused unit", f.scan(store.ReadingScan{Unit: 2}), all[:0])
		})
	},

	"MarkMadeDuringARollupOutlivesIt": func(f telemetry) {
		marked := func(after time.Duration) (store.Marks, bool) {
			marks := must(f.Marks(f.Context(), 0))(f)
			return marks, marks.Seconds.Contains(uint32(firstMidnight.Add(after).Unix()))
		}
		f.append(readingAt(1, 0, 1))
		f.seal(oneDay)
		marks, held := marked(reading.ValidFor)
		f.equal("the end of the hold is marked", held, true)

		f.append(readingAt(1, -oneDay, 2))
		marks.Seconds.Remove(uint32(firstMidnight.Unix()))
		f.ok(f.SettleMarks(f.Context(), 0, marks))
		for after, want := range map[time.Duration]bool{-oneDay: true, -time.Second: false, 0: false, time.Second: true} {
			_, got := marked(after)
			f.equal("marked at "+after.String(), got, want)
		}
	},
}
