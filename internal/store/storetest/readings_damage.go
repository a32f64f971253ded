package storetest

import (
	"errors"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
)

// Stored names something of which a store keeps many.
type Stored int

const (
	LogEntries Stored = iota
	Blocks
	Catalogs
	Marks
	RollupParts
)

// Damage holds a store to its promises about data that it cannot read. open returns
// an empty one, and a way to change a byte in all that it has of one sort.
func Damage(t *testing.T, open func(testing.TB) (_ store.Telemetry, spoil func(Stored))) {
	lost, sound := readingAt(1, 0, 1), readingAt(1, time.Minute, 2)
	wantOnly := func(f telemetry, want ...reading.Reading) {
		f.atEachStage(func() {
			f.equal("scan", f.scan(store.ReadingScan{}), want)
			f.equal("query", f.pages(store.ReadingQuery{Device: 1}), want)
			f.equal("followed", f.follow(new(store.ReadingFollow)), want)
		})
	}
	for name, promise := range map[string]func(f telemetry, spoil func(Stored)){
		"LogIsSealedPastADamagedEntry": func(f telemetry, spoil func(Stored)) {
			f.append(lost)
			spoil(LogEntries)
			f.append(sound)
			err := f.ScanReadings(f.Context(), store.ReadingScan{Strict: true}, func([]reading.Reading) error { return nil })
			f.equal("a strict scan fails", errors.Is(err, store.ErrDamaged), true)
			wantOnly(f, sound)
		},
		"DayIsFoldedPastADamagedBlock": func(f telemetry, spoil func(Stored)) {
			f.append(lost)
			f.seal(oneDay)
			spoil(Blocks)
			f.append(sound)
			wantOnly(f, sound)
		},
		"DamagedCatalogLosesNoBlock": func(f telemetry, spoil func(Stored)) {
			f.append(sound)
			f.seal(oneDay)
			spoil(Catalogs)
			wantOnly(f, sound)
		},
		"DamagedMarkHasTheLastDayRolledUpAgain": func(f telemetry, spoil func(Stored)) {
			f.append(sound)
			spoil(Marks)
			marks := must(f.Marks(f.Context(), 0))(f)
			f.equal("marked", marks.Seconds.Contains(uint32(time.Now().Add(-time.Hour).Unix())), true)
		},
		"DamagedPartLeavesTheOthersOfItsWindow": func(f telemetry, spoil func(Stored)) {
			rollups := []reading.Rollup{{Scope: reading.FleetScope, Start: firstMidnight, End: firstMidnight.Add(time.Hour)}}
			f.ok(f.SaveRollups(f.Context(), store.RollupBatch{Parts: []store.RollupPart{{Unit: 0, Start: firstMidnight, Rollups: rollups}}}))
			spoil(RollupParts)
			other := store.RollupPart{Unit: 1, Start: firstMidnight, Rollups: rollups}
			f.ok(f.SaveRollups(f.Context(), store.RollupBatch{Parts: []store.RollupPart{other}}))
			parts := must(f.RollupParts(f.Context(), firstMidnight))(f)
			f.equal("parts", parts, []store.RollupPart{{Start: firstMidnight}, other})
		},
	} {
		t.Run(name, func(t *testing.T) {
			opened, spoil := open(t)
			promise(telemetry{checker{t}, opened}, spoil)
			if len(opened.Damage()) == 0 {
				t.Error("the damage was not reported")
			}
		})
	}
}
