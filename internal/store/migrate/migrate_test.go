package migrate

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
	"github.com/kingfleet/kingfleet/internal/store/postgres"
	"github.com/kingfleet/kingfleet/test/testbed"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("the error is %v, want one that says %q", err, text)
	}
}

// readingsEach is how many readings smallFolder gives each device: over three days, and more than a batch.
const readingsEach = 5000

// smallFolder has two devices, in scale units 0 and 1, whose rollups are due for one second only.
func smallFolder(t *testing.T) string {
	ctx, dir, now := t.Context(), t.TempDir(), time.Now().UTC()
	core, telemetry := store.New(must(bolt.Open(dir))), must(bolt.OpenReadings(dir))
	defer core.Close()
	defer telemetry.Close()
	must(core.ReserveNumbers(ctx, 2))
	check(core.SaveDevices(ctx, 0, []device.Device{{ID: "ac-0"}, {ID: "ac-1", Number: 1, ScaleUnit: 1}}, now))
	for unit := range fleet.ScaleUnit(2) {
		readings := make([]reading.Reading, readingsEach)
		for i := range readings {
			readings[i] = reading.Reading{Device: fleet.DeviceNumber(unit), Time: now.Add(-time.Duration(i) * time.Minute), ReceivedAt: now, Fields: `"power_kw":3.5`}
		}
		check(telemetry.AppendReadings(ctx, unit, readings[10:]))
		check(telemetry.SealReadings(ctx, unit, now.Add(time.Hour)))
		check(telemetry.AppendReadings(ctx, unit, readings[:10]))

		marks := must(telemetry.Marks(ctx, unit))
		marks.Seconds.RemoveRange(0, uint64(marks.Seconds.Maximum()))
		check(telemetry.SettleMarks(ctx, unit, marks))
	}
	start := now.Truncate(time.Hour)
	rollups := []reading.Rollup{{Scope: reading.FleetScope, Start: start, End: start.Add(time.Hour), Tally: reading.Tally{Devices: 2}}}
	check(telemetry.SaveRollups(ctx, store.RollupBatch{Rollups: rollups, Parts: []store.RollupPart{{Start: start, Rollups: rollups}}}))
	return dir
}

func TestEveryBucketHasItsKind(t *testing.T) {
	inventory := must(bolt.Inventory(smallFolder(t)))
	telemetry := new(bolt.Readings)
	if missing := uncovered(inventory, slices.Concat(coreKinds(store.New(new(bolt.Backend)), nil), telemetryKinds(telemetry, telemetry, 2))); len(missing) > 0 {
		t.Errorf("add %v to coreKinds", missing)
	}
}

func TestCopyThatDiffersIsCaught(t *testing.T) {
	of := func(items ...string) walk[string] {
		return func(_ context.Context, yield func(string) error) error { return each(items, yield) }
	}
	discard := func(context.Context, []string) error { return nil }
	for _, stored := range [][]string{{"a"}, {"a", "c"}, {"a", "b", "b"}} {
		_, err := moved("letters", of("a", "b"), discard, of(stored...)).move(t.Context())
		wantError(t, err, "the letters in PostgreSQL differ")
	}
	must(moved("letters", of("a", "b"), discard, of("b", "a")).move(t.Context()))
}

func TestMigration(t *testing.T) {
	server := testbed.Postgres(t)

	t.Run("FailureLeavesTheDatabasesReadyForAnotherTry", func(t *testing.T) {
		config := Config{DataDir: smallFolder(t), Postgres: server.NewDatabase(t), UnitDatabases: map[fleet.ScaleUnit]string{1: server.NewDatabase(t)}}
		interrupted, interrupt := context.WithCancel(t.Context())
		config.Progress = func(tally Tally) {
			if tally.Kind == "readings of scale unit 1" {
				wantError(t, Run(t.Context(), Config{DataDir: smallFolder(t), Postgres: config.Postgres}), "another kingfleet")
				interrupt()
			}
		}
		if err := Run(interrupted, config); !errors.Is(err, context.Canceled) {
			t.Fatalf("the error is %v, want the interruption", err)
		}

		counts := make(map[string]int)
		config.Progress = func(tally Tally) { counts[tally.Kind] = tally.Count }
		check(Run(t.Context(), config))
		if counts["devices"] != 2 || counts["rollups"] != 1 || counts["rollup parts"] != 1 {
			t.Errorf("the counts are %v", counts)
		}
		telemetry := must(postgres.OpenReadings(t.Context(), config.Postgres, config.UnitDatabases))
		defer telemetry.Close()
		for unit := range fleet.ScaleUnit(2) {
			page, _, err := telemetry.DeviceReadings(t.Context(), store.ReadingQuery{Unit: unit, Device: fleet.DeviceNumber(unit)})
			if marked := must(telemetry.Marks(t.Context(), unit)).Seconds.GetCardinality(); len(page) != readingsEach || marked != 1 {
				t.Errorf("scale unit %d has %d readings and %d marked seconds (%v), want %d and 1", unit, len(page), marked, err, readingsEach)
			}
		}
		wantError(t, Run(t.Context(), config), "has Kingfleet's tables already")
	})

	t.Run("UnknownBucketIsRefused", func(t *testing.T) {
		dir := smallFolder(t)
		db := must(bbolt.Open(filepath.Join(dir, "fleet.db"), 0o600, nil))
		check(db.Update(func(tx *bbolt.Tx) error {
			return must(tx.CreateBucket([]byte("firmware"))).Put([]byte("v2"), []byte("…"))
		}))
		check(db.Close())
		wantError(t, Run(t.Context(), Config{DataDir: dir, Postgres: server.NewDatabase(t)}), "fleet.db:firmware")
	})

	t.Run("FolderThatIsInUseOrIsNoneIsRefused", func(t *testing.T) {
		dir := t.TempDir()
		wantError(t, Run(t.Context(), Config{DataDir: dir}), "is no data folder")
		defer must(bolt.Open(dir)).Close()
		wantError(t, Run(t.Context(), Config{DataDir: dir}), "in use by another kingfleet")
	})
}
