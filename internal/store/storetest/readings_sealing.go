package storetest

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
)

var sealingPromises = telemetryPromises{
	"AnyMixOfAppendsAndSealsLosesNothing": func(f telemetry) {
		random := rand.New(rand.NewPCG(1, 2))
		var model []reading.Reading
		for round := range 20 {
			batch := make([]reading.Reading, 1+random.IntN(40))
			for i := range batch {
				batch[i] = readingAt(random.Uint32N(8)*300, time.Duration(random.IntN(100))*47*time.Minute, random.Uint64N(2))
			}
			f.append(batch...)
			f.seal(time.Duration(random.IntN(round+1)) * 8 * time.Hour)

			model = append(model, batch...)
			slices.SortFunc(model, func(a, b reading.Reading) int {
				return cmp.Or(cmp.Compare(a.Device, b.Device), a.Time.Compare(b.Time), cmp.Compare(a.Seq, b.Seq))
			})
			model = slices.Compact(model)
			f.equal("the scan matches the model", slices.Equal(f.scan(store.ReadingScan{}), model), true)
		}
	},

	"ErasedDeviceHasNoReadingAtAnyStageAndItsNeighborsKeepTheirs": func(f telemetry) {
		var kept []reading.Reading
		for day, sealedAt := range []time.Duration{100 * oneDay, 2 * oneDay, 0} { // folded, in hours, in the log
			at := time.Duration(day) * oneDay
			f.append(readingAt(1, at, 1), readingAt(2, at, 1), readingAt(900, at, 1))
			kept = append(kept, readingAt(2, at, 1))
			if sealedAt > 0 {
				f.seal(sealedAt)
			}
		}
		f.ok(f.EraseReadings(f.Context(), 0, roaring.BitmapOf(1, 900, 5000)))
		f.atEachStage(func() { f.equal("readings", f.scan(store.ReadingScan{}), kept) })
	},

	"FollowerGetsEveryReadingWhateverWasSealedBetweenItsLooks": func(f telemetry) {
		random := rand.New(rand.NewPCG(3, 4))
		var follow store.ReadingFollow
		var unseen []reading.Reading
		for seq := range uint64(60) {
			r := readingAt(random.Uint32N(8)*300, time.Duration(random.IntN(100))*47*time.Minute, seq)
			f.append(r)
			unseen = append(unseen, r)
			if random.IntN(3) == 0 {
				f.seal(time.Duration(random.IntN(15)) * 8 * time.Hour)
			}
			if random.IntN(3) == 0 {
				got := f.follow(&follow)
				unseen = slices.DeleteFunc(unseen, func(r reading.Reading) bool { return slices.Contains(got, r) })
				f.equal("readings that were passed over", unseen, []reading.Reading{})
			}
		}
	},

	"FollowerIsSparedEarlierSealsAndTimes": func(f telemetry) {
		var follow store.ReadingFollow
		f.append(readingAt(0, 2*time.Hour, 1))
		f.seal(oneDay)
		f.follow(&follow)
		fresh := readingAt(0, 2*time.Hour, 3)
		f.append(readingAt(0, 0, 2), fresh)
		f.seal(oneDay)
		follow.From = firstMidnight.Add(time.Hour)
		f.equal("readings", f.follow(&follow), []reading.Reading{fresh})
	},

	"ScanSeesEachReadingOnceThoughASealCutsIn": func(f telemetry) {
		var all []reading.Reading
		for device := range fleet.DeviceNumber(3) {
			r := readingAt(device*10_000, 0, 0)
			r.HasSeq = false // so that seeing it twice would show
			all = append(all, r)
		}
		f.append(all...)
		var got []reading.Reading
		f.ok(f.ScanReadings(f.Context(), store.ReadingScan{}, func(own []reading.Reading) error {
			got = append(got, own...)
			f.seal(time.Duration(len(got)) * oneDay)
			return nil
		}))
		f.equal("readings", got, all)
	},

	"TwoHousekeepersSealEachReadingOnce": func(f telemetry) {
		const rounds = 15
		r := readingAt(1, 0, 0)
		r.HasSeq = false
		f.append(r)
		f.seal(oneDay)
		var housekeepers errgroup.Group
		for range 2 {
			housekeepers.Go(func() error {
				for range rounds {
					if err := f.AppendReadings(f.Context(), 0, []reading.Reading{r}); err != nil {
						return err
					}
					if err := f.SealReadings(f.Context(), 0, firstMidnight.Add(2*oneDay)); err != nil && !errors.Is(err, store.ErrStale) {
						return err
					}
				}
				return nil
			})
		}
		f.ok(housekeepers.Wait())
		f.equal("readings", len(f.scan(store.ReadingScan{})), 1+2*rounds)
	},

	"RetentionDropsOnlyWholeDays": func(f telemetry) {
		all := []reading.Reading{readingAt(1, oneDay-1, 1), readingAt(1, oneDay, 2), readingAt(1, 3*oneDay, 3)}
		f.append(all[:2]...)
		f.seal(2 * oneDay)
		f.append(all[2])
		f.ok(f.PruneReadings(f.Context(), 0, firstMidnight.Add(2*oneDay-1)))
		f.equal("readings", f.scan(store.ReadingScan{}), all[1:])

		days := must(f.ReadingDays(f.Context(), 0))(f)
		f.equal("days", days, []time.Time{all[1].Time, all[2].Time})
	},
}
