package storetest

import (
	"math"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
)

// rollupOf makes a neighborhood's rollup for the nth hour after firstMidnight.
func rollupOf(name string, n int, devices int64) reading.Rollup {
	start := firstMidnight.Add(time.Duration(n) * time.Hour)
	return reading.Rollup{
		Scope: reading.NeighborhoodScope, Name: name, Start: start, End: start.Add(time.Hour),
		Tally: reading.Tally{Devices: devices, PowerKW: reading.Measure{Count: devices, Sum: 1.0 / 3, Min: 0.1, Max: 0.2}},
	}
}

func partOf(unit fleet.ScaleUnit, rollup reading.Rollup) store.RollupPart {
	return store.RollupPart{Unit: unit, Start: rollup.Start, Rollups: []reading.Rollup{rollup}}
}

func (f telemetry) save(rollups ...reading.Rollup) {
	f.Helper()
	f.ok(f.SaveRollups(f.Context(), store.RollupBatch{Rollups: rollups}))
}

func (f telemetry) rollups(query store.RollupQuery) []reading.Rollup {
	f.Helper()
	query.Scope = reading.NeighborhoodScope
	return must(f.Rollups(f.Context(), query))(f)
}

func (f telemetry) walk() (all store.RollupBatch) {
	f.Helper()
	f.ok(f.WalkRollups(f.Context(), func(batch store.RollupBatch) error {
		all.Parts, all.Rollups = append(all.Parts, batch.Parts...), append(all.Rollups, batch.Rollups...)
		return nil
	}))
	return all
}

var rollupPromises = telemetryPromises{
	"RollupsAreFoundByGroupAndTime": func(f telemetry) {
		elm := []reading.Rollup{rollupOf("elm", 0, 1), rollupOf("elm", 1, 2), rollupOf("elm", 2, 3)}
		feeder := rollupOf("elm", 1, 9)
		feeder.Scope = reading.FeederScope
		f.save(elm[2], elm[0], feeder, rollupOf("elm/2", 1, 8), elm[1])
		f.equal("all", f.rollups(store.RollupQuery{Name: "elm"}), elm)
		f.equal("range", f.rollups(store.RollupQuery{Name: "elm", From: elm[1].Start, To: elm[2].Start}), elm[1:2])
		f.equal("page", f.rollups(store.RollupQuery{Name: "elm", Limit: 2}), elm[:2])
		for _, name := range []string{"", "%", "nul\x00", "\xff"} {
			f.equal("unknown name", f.rollups(store.RollupQuery{Name: name}), elm[:0])
		}
	},

	"RollupIsOverwrittenAndAnEmptyOneRemoved": func(f telemetry) {
		f.save(rollupOf("elm", 0, 1), rollupOf("elm", 1, 1))
		f.save(rollupOf("elm", 0, 2), rollupOf("elm", 1, 0))
		f.equal("rollups", f.rollups(store.RollupQuery{Name: "elm"}), []reading.Rollup{rollupOf("elm", 0, 2)})
	},

	"FollowerGetsEachSaveInOrder": func(f telemetry) {
		f.save(rollupOf("elm", 0, 1))
		changes, joined, err := f.RollupChanges(f.Context(), math.MaxInt64)
		f.ok(err)
		f.equal("changes on joining", len(changes), 0)

		want := []reading.Rollup{rollupOf("oak", 5, 1), rollupOf("elm", 0, 2)}
		f.save(want[0])
		f.save(want[1])
		changes, latest, err := f.RollupChanges(f.Context(), joined)
		f.ok(err)
		f.equal("changes", changes, want)
		f.equal("revision", latest, joined+2)
	},

	"PartsAreKeptByWindowAndUnit": func(f telemetry) {
		want := []store.RollupPart{partOf(0, rollupOf("elm", 0, 2)), {Unit: 300, Start: firstMidnight}}
		f.ok(f.SaveRollups(f.Context(), store.RollupBatch{Parts: []store.RollupPart{
			want[1], partOf(0, rollupOf("elm", 0, 1)), partOf(0, rollupOf("elm", 1, 1)),
		}}))
		f.ok(f.SaveRollups(f.Context(), store.RollupBatch{Parts: want[:1]}))
		parts := must(f.RollupParts(f.Context(), firstMidnight))(f)
		f.equal("parts", parts, want)
	},

	"WalkYieldsAllThatRetentionHasLeft": func(f telemetry) {
		var all store.RollupBatch
		for n := range 300 {
			all.Rollups = append(all.Rollups, rollupOf("elm", n, 1))
			all.Parts = append(all.Parts, partOf(1, all.Rollups[n]))
		}
		all.Rollups = append(all.Rollups, rollupOf("oak", 9, 1))
		f.ok(f.SaveRollups(f.Context(), all))
		f.ok(f.PruneRollups(f.Context(), all.Parts[5].Start, all.Rollups[2].Start))
		f.equal("walk", f.walk(), store.RollupBatch{Parts: all.Parts[5:], Rollups: all.Rollups[2:]})
	},
}
