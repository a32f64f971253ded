package rollup_test

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/service/rollup"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
	"github.com/kingfleet/kingfleet/internal/store/series"
)

func TestMain(m *testing.M) {
	// The shared compressor's first use makes a channel, which must not belong to one synctest bubble.
	series.EncodeRollups()
	m.Run()
}

const window = reading.DefaultRollupWindow

// A site is a real store and a small fleet, on a clock that starts at midnight.
type site struct {
	*testing.T
	store    store.Telemetry
	midnight time.Time
	devices  []*device.Device
	online   *roaring.Bitmap
}

func atSite(t *testing.T, test func(s *site)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		readings, err := bolt.OpenReadings(t.TempDir())
		s := &site{t, readings, time.Now().UTC(), []*device.Device{
			{Profile: device.Profile{Neighborhood: "elm", Feeder: "f1"}},
			{Profile: device.Profile{Neighborhood: "elm", Feeder: "f2", RatedKW: 4}},
			{Profile: device.Profile{Neighborhood: "oak", Feeder: "f1"}, ScaleUnit: 1},
		}, roaring.BitmapOf(0, 1, 2)}
		s.must(err)
		t.Cleanup(func() { s.must(readings.Close()) })
		test(s)
	})
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) near(what string, got, want float64) {
	s.Helper()
	if math.Abs(got-want) > 1e-9 {
		s.Errorf("%s is %v; want %v", what, got, want)
	}
}

// report stores a reading of some time after midnight.
func (s *site) report(device fleet.DeviceNumber, at time.Duration, fields reading.Fields) {
	s.Helper()
	r := reading.Reading{Device: device, Time: s.midnight.Add(at), ReceivedAt: time.Now(), HasSeq: true, OwnTime: true, Fields: fields}
	s.must(s.store.AppendReadings(s.Context(), s.devices[device].ScaleUnit, []reading.Reading{r}))
}

// rollup returns the stored rollup that starts some time after midnight, or an empty one.
func (s *site) rollup(scope reading.Scope, name string, at time.Duration) reading.Rollup {
	s.Helper()
	start := s.midnight.Add(at)
	found, err := s.store.Rollups(s.Context(), store.RollupQuery{Scope: scope, Name: name, From: start, To: start.Add(1)})
	s.must(err)
	return append(found, reading.Rollup{})[0]
}

func (s *site) fleetKW(at time.Duration) float64 {
	return s.rollup(reading.FleetScope, "", at).PowerKW.Sum
}

// settle gives the nodes time to do what is due.
func (s *site) settle() { time.Sleep(20 * time.Second) }

type node struct {
	*rollup.Service
	stop func()

	mu        sync.Mutex
	published []reading.Rollup
	alerts    chan alert.Alert
}

func (n *node) heard() []reading.Rollup {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.published)
}

// start runs a node, which is the housekeeper unless config says otherwise.
func (s *site) start(config rollup.Config) *node {
	n := &node{alerts: make(chan alert.Alert, 16)}
	if config.Store == nil {
		config.Store = s.store
	}
	if config.Housekeeper == nil {
		config.Housekeeper = func() (fleet.Lease, bool) { return fleet.Lease{}, true }
	}
	config.Log = slog.New(slog.DiscardHandler)
	config.Device = func(number fleet.DeviceNumber) *device.Device { return s.devices[number] }
	config.ScaleUnits = func() int { return 2 }
	config.Online = func(context.Context) (*roaring.Bitmap, error) { return s.online, nil }
	config.RaiseAlert = func(_ context.Context, alert alert.Alert) error {
		n.alerts <- alert
		return nil
	}
	config.Publish = func(r reading.Rollup) {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.published = append(n.published, r)
	}
	n.Service = rollup.New(config)

	ctx, cancel := context.WithCancel(s.Context())
	done := make(chan error, 1)
	go func() { done <- n.Run(ctx) }()
	n.stop = sync.OnceFunc(func() {
		cancel()
		s.must(<-done)
	})
	s.Cleanup(n.stop)
	synctest.Wait()
	return n
}

var errDown = errors.New("down")

// A failingStore refuses one kind of call.
type failingStore struct {
	store.Telemetry
	call string
}

func (f failingStore) ScanReadings(ctx context.Context, scan store.ReadingScan, yield func([]reading.Reading) error) error {
	if f.call == "scan" && scan.Unit == 1 {
		return errDown
	}
	if f.call == "panic" && scan.Unit == 1 {
		panic(errDown)
	}
	return f.Telemetry.ScanReadings(ctx, scan, yield)
}

func (f failingStore) FollowReadings(ctx context.Context, follow store.ReadingFollow, yield func([]reading.Reading)) (store.Bookmark, error) {
	if f.call == "follow" && follow.Unit == 1 {
		return follow.After, errDown
	}
	return f.Telemetry.FollowReadings(ctx, follow, yield)
}

func (f failingStore) Damage() <-chan store.Damage {
	reports := make(chan store.Damage, 2)
	for f.call == "damage" && len(reports) < cap(reports) {
		reports <- store.Damage{About: "scale unit 1", What: "a block"}
	}
	return reports
}

func (f failingStore) SaveRollups(ctx context.Context, batch store.RollupBatch) error {
	if f.call == "save" {
		return errDown
	}
	return f.Telemetry.SaveRollups(ctx, batch)
}

func (f failingStore) SettleMarks(ctx context.Context, unit fleet.ScaleUnit, marks store.Marks) error {
	if f.call == "settle" {
		return errDown
	}
	return f.Telemetry.SettleMarks(ctx, unit, marks)
}
