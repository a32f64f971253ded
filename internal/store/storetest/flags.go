package storetest

import (
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

var flagPromises = promises{
	"FlagsAddUpUntilTheyLapseOrAreErased": func(f *fixture) {
		f.now = f.now.Truncate(time.Millisecond) // as the broker counts
		soon, late := f.now.Add(time.Hour), f.now.Add(reading.FlagLifetime)
		f.ok(f.store.AddFlags(f.ctx, []reading.FlagCount{
			{Device: 1, Count: 2, LastAt: f.now}, {Device: 2, Count: 5, LastAt: f.now}, {Device: 3, Count: 1, LastAt: f.now},
		}))
		f.ok(f.store.AddFlags(f.ctx, []reading.FlagCount{
			{Device: 1, Count: 3, LastAt: soon}, {Device: 2, Count: 1, LastAt: late}, {Device: 4, Count: 1, LastAt: late},
		}))
		f.ok(f.store.EraseTraces(f.ctx, roaring.BitmapOf(4)))

		counts := must(f.store.FlagCounts(f.ctx, firstNumbers(5), f.now))(f)
		f.equal("counts", counts, []reading.FlagCount{{Device: 1, Count: 5, LastAt: soon}, {Device: 2, Count: 1, LastAt: late}})
		f.equal("flagged", must(f.store.Flagged(f.ctx, f.now))(f).ToArray(), []fleet.DeviceNumber{1, 2})
	},
}
