package registry

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
)

// A fixture is a registry over a real store.
type fixture struct {
	*Registry
	tb    testing.TB
	store *store.Store
	base  fleet.Revision
}

func newFixture(tb testing.TB) *fixture {
	tb.Helper()
	backend, err := bolt.Open(tb.TempDir())
	must(tb, err)
	store := store.New(backend)
	tb.Cleanup(func() { must(tb, store.Close()) })
	_, err = store.ReserveNumbers(tb.Context(), 10_000)
	must(tb, err)
	return &fixture{Registry: New(store), tb: tb, store: store}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// save stores devices as one change.
func (f *fixture) save(devices ...device.Device) {
	f.tb.Helper()
	id, err := f.store.StageImport(f.tb.Context(), devices, time.Now(), func(int) {})
	must(f.tb, err)
	must(f.tb, f.store.PublishImport(f.tb.Context(), f.base, id, time.Now()))
	f.base++
}

func (f *fixture) sync() {
	f.tb.Helper()
	revision, err := f.Sync(f.tb.Context())
	must(f.tb, err)
	if revision != f.base {
		f.tb.Fatalf("reached revision %d, want %d", revision, f.base)
	}
}

func (f *fixture) selects(target fleet.Target, want ...fleet.DeviceNumber) {
	f.tb.Helper()
	audience, err := f.Select(target)
	must(f.tb, err)
	if got := audience.ToArray(); !slices.Equal(got, want) {
		f.tb.Errorf("%s is %v, want %v", target, got, want)
	}
}

func (f *fixture) onFeeder(name string) int {
	audience, _ := f.Select(fleet.Target{Feeder: &name}) // only ids can be refused
	return int(audience.GetCardinality())
}

func enrolled(number fleet.DeviceNumber, profile device.Profile) device.Device {
	return device.Device{Number: number, ID: fmt.Sprintf("ac-%d", number), Profile: profile}
}

func homes(count int, feeder string) (devices []device.Device) {
	for i := range fleet.DeviceNumber(count) {
		devices = append(devices, enrolled(i, device.Profile{
			HousingUnit: fmt.Sprintf("home-%07d", i), Neighborhood: fmt.Sprintf("area-%d", i/500),
			Feeder: feeder, RatedKW: 3.6, Tags: []string{"residential"},
		}))
	}
	return devices
}

// A tappedFeed lets a test act between the store's batches.
type tappedFeed struct {
	deviceFeed
	afterBatch func()
}

func (f tappedFeed) DeviceChanges(ctx context.Context, after fleet.Revision, yield func([]device.Device)) (fleet.Revision, error) {
	return f.deviceFeed.DeviceChanges(ctx, after, func(batch []device.Device) {
		yield(batch)
		f.afterBatch()
	})
}

func TestDeviceMustMatchEveryFieldOfATarget(t *testing.T) {
	f := newFixture(t)
	f.save(
		enrolled(0, device.Profile{HousingUnit: "elm", Neighborhood: "north", Feeder: "f1", Tags: []string{"pool"}}),
		enrolled(1, device.Profile{HousingUnit: "elm", Neighborhood: "north", Feeder: "f2"}),
		enrolled(2, device.Profile{HousingUnit: "north", Neighborhood: "south", Feeder: "f2", Tags: []string{"pool"}}),
	)
	f.sync()
	f.selects(fleet.Target{All: true}, 0, 1, 2)
	f.selects(fleet.Target{Device: new("ac-1")}, 1)
	f.selects(fleet.Target{HousingUnit: new("elm")}, 0, 1)
	f.selects(fleet.Target{HousingUnit: new("north")}, 2)
	f.selects(fleet.Target{Neighborhood: new("north"), Feeder: new("f2")}, 1)
	f.selects(fleet.Target{Devices: []string{"ac-1", "ac-2"}, Tag: new("pool")}, 2)
	f.selects(fleet.Target{All: true, Feeder: new("f9")})

	if _, err := f.Select(fleet.Target{Devices: []string{"ac-1", "ac-9"}}); !errors.Is(err, fleet.ErrInvalid) {
		t.Errorf("a list with an unknown id gave %v", err)
	}
}

func TestReturnedSetsBelongToTheCaller(t *testing.T) {
	f := newFixture(t)
	f.save(enrolled(0, device.Profile{Exempt: true}))
	f.sync()
	audience, err := f.Select(fleet.Target{All: true})
	must(t, err)
	audience.Clear()
	f.Enrolled().Clear()
	f.Exempt().Clear()
	if !f.Enrolled().Contains(0) || !f.Exempt().Contains(0) {
		t.Error("clearing a returned set changed the registry")
	}
}

func TestEditMovesADeviceBetweenGroupsAndIsObserved(t *testing.T) {
	f := newFixture(t)
	var observed []string
	f.OnChange(func(d *device.Device) { observed = append(observed, f.Find(d.ID).HousingUnit) })
	f.save(enrolled(0, device.Profile{HousingUnit: "elm", Feeder: "f1", Exempt: true}), enrolled(1, device.Profile{HousingUnit: "oak", Feeder: "f1"}))
	f.sync()
	before := f.Find("ac-0")
	f.save(enrolled(0, device.Profile{HousingUnit: "oak"}))
	f.sync()
	f.sync()

	f.selects(fleet.Target{HousingUnit: new("elm")})
	f.selects(fleet.Target{HousingUnit: new("oak")}, 0, 1)
	f.selects(fleet.Target{Feeder: new("f1")}, 1)
	if !f.Exempt().IsEmpty() || before.HousingUnit != "elm" || !slices.Equal(observed, []string{"oak"}) {
		t.Errorf("exempt %v, earlier version %+v, observed %q", f.Exempt(), before, observed)
	}
}

func TestDeletedDevicesIDCanPassToAnother(t *testing.T) {
	for _, heir := range []fleet.DeviceNumber{1, 9} {
		f := newFixture(t)
		f.save(device.Device{Number: 5, ID: "ac", ScaleUnit: 2})
		f.sync()
		f.save(device.Device{Number: 5, ID: "ac", ScaleUnit: 2, Deleted: true})
		f.save(device.Device{Number: heir, ID: "ac"})
		f.sync()
		f.selects(fleet.Target{Device: new("ac")}, heir)
		f.selects(fleet.Target{All: true}, heir)
		if !f.At(5).Deleted || f.At(0) != nil || f.At(99) != nil || f.ScaleUnits() != 3 {
			t.Errorf("number 5 is %+v, and there are %d scale units", f.At(5), f.ScaleUnits())
		}
	}
}

func TestReadersSeeAllOfAnImportOrNoneOfIt(t *testing.T) {
	const count = 2*maxInPlace + 1
	f := newFixture(t)
	f.save(homes(count/2, "old")...)
	f.sync()
	f.save(homes(count, "new")...)

	partial := make(chan int)
	go func() {
		seen := 0
		for seen == 0 && t.Context().Err() == nil {
			seen = f.onFeeder("new")
			runtime.Gosched()
		}
		partial <- seen
	}()
	f.feed = tappedFeed{f.store, func() {
		if got := f.onFeeder("old"); got != count/2 {
			t.Errorf("between batches, the old feeder has %d devices, want %d", got, count/2)
		}
	}}
	f.sync()
	if seen := <-partial; seen != count || f.onFeeder("old") != 0 {
		t.Errorf("a reader first saw %d of %d devices, and %d stayed on the old feeder", seen, count, f.onFeeder("old"))
	}
}

func TestImportPublishedDuringASyncIsTakenWhole(t *testing.T) {
	const count = 2*maxInPlace + 1
	f := newFixture(t)
	f.save(homes(count, "old")...)
	f.feed = tappedFeed{f.store, func() {
		if f.base == 1 {
			f.save(homes(count, "new")...)
		}
	}}
	f.sync()
	if got := f.onFeeder("new"); got != count {
		t.Errorf("%d of %d devices moved", got, count)
	}
}

func TestInterruptedSyncChangesNothingAndLosesNothing(t *testing.T) {
	const count = 2*maxInPlace + 1
	f := newFixture(t)
	f.save(homes(count, "f1")...)
	ctx, cancel := context.WithCancel(t.Context())
	f.feed = tappedFeed{f.store, cancel}
	if _, err := f.Sync(ctx); !errors.Is(err, context.Canceled) || f.onFeeder("f1") != 0 {
		t.Fatalf("got %v and %d devices", err, f.onFeeder("f1"))
	}
	f.sync()
	if got := f.onFeeder("f1"); got != count {
		t.Errorf("the next sync brought %d of %d devices", got, count)
	}
}

// BenchmarkLoad is a node's start with 250,000 devices, each in a housing unit of its own.
func BenchmarkLoad(b *testing.B) {
	const count = 250_000
	f := newFixture(b)
	_, err := f.store.ReserveNumbers(b.Context(), count)
	must(b, err)
	f.save(homes(count, "f1")...)
	empty := liveHeap()
	for b.Loop() {
		f.Registry = New(f.store)
		f.sync()
	}
	b.ReportMetric(float64(liveHeap()-empty)/float64(f.onFeeder("f1")), "B/device")
	runtime.KeepAlive(f)
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // the first only retires what is pooled
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
