package state_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/registry"
	"github.com/kingfleet/kingfleet/internal/service/groups"
	"github.com/kingfleet/kingfleet/internal/service/servicetest"
	"github.com/kingfleet/kingfleet/internal/service/state"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/table"
	"github.com/kingfleet/kingfleet/test/testbed"
)

const day = 24 * time.Hour

// A world has three devices in two scale units.
type world struct{ *servicetest.Cluster }

func newWorld(t *testing.T) world {
	w := world{servicetest.NewCluster(t)}
	w.Enroll(servicetest.OnFeeder("a", "f"), servicetest.OnFeeder("b", "f"), servicetest.OnFeeder("c", "f"))
	return w
}

// start returns a node that knows only what is stored.
func (w world) start() servicetest.Node {
	node := w.NewNode(registry.New(w.Store))
	w.Must(node.Load(w.Context()))
	return node
}

func (w world) report(id string, age time.Duration, fields string) {
	d, at := w.Device(id), time.Now().Add(-age)
	w.Must(w.Readings.AppendReadings(w.Context(), d.ScaleUnit, []reading.Reading{{Device: d.Number, Time: at, ReceivedAt: at, Fields: reading.Fields(fields)}}))
}

func (w world) seal() { w.Must(w.Readings.SealReadings(w.Context(), 0, time.Now().Add(time.Hour))) }
func (w world) pruneReadings() {
	w.seal()
	w.Must(w.Readings.PruneReadings(w.Context(), 0, time.Now().Add(2*day)))
}

func (w world) want(node servicetest.Node, id, want string) {
	w.Helper()
	state, err := node.State.Device(w.Context(), servicetest.Operator, w.Device(id))
	w.Must(err)
	var fields []string
	for _, field := range state.Fields {
		fields = append(fields, string(field.Reading()))
	}
	for _, drop := range state.Dropped {
		fields = append(fields, fmt.Sprintf("%.4s %s", drop.Field, drop.Reason))
	}
	servicetest.Equal(w, strings.Join(fields, ","), want)
	servicetest.Equal(w, state.Stale || state.Building, false)
}

func TestStateIsBuiltFromTheReadingsOfAnEarlierRelease(t *testing.T) {
	w := newWorld(t)
	w.report("a", 60*day, `"firmware":"2.9","mode":"off"`)
	w.report("a", 3*day, `"firmware":"2.10"`)
	w.seal()
	w.report("a", time.Minute, `"mode":"cool"`)
	w.report("c", 2*time.Hour, `"fan":3`)
	node := w.start()
	w.want(node, "a", `"firmware":"2.10","mode":"cool"`)
	w.want(node, "c", `"fan":3`)
	servicetest.Equal(t, node.Registry.IDs(node.Registry.Reported.Seen(), 3), []string{"a", "c"})
}

func TestRestartReadsOnFromTheBookmarkAndValuesOutliveTheirReadings(t *testing.T) {
	w := newWorld(t)
	w.report("a", 0, `"firmware":2.10,"mode":"off","log":"`+strings.Repeat("x", 2000)+`","`+strings.Repeat("n", 200)+`":1`)
	w.Must(w.start().State.Save(t.Context()))
	w.pruneReadings()
	w.report("a", 0, `"mode":"cool"`)
	w.report("a", 9*day, `"late":true`)
	w.seal()
	w.report("a", 0, `"fan":1`)
	w.want(w.start(), "a", `"fan":1,"firmware":2.10,"late":true,"mode":"cool",log value_too_large,nnnn name_too_long`)
}

func TestSaveByAFormerHousekeeperLosesNothing(t *testing.T) {
	w := newWorld(t)
	w.report("a", 0, `"mode":"off"`)
	former := w.start()
	w.Must(former.State.Save(t.Context()))
	stalePages, err := store.StatePages.Select(w.Store.Reader(t.Context()), table.Query{})
	w.Must(err)
	staleCheckpoint, err := w.Store.StateCheckpoint(t.Context())
	w.Must(err)

	w.report("a", 0, `"mode":"cool"`)
	w.Must(w.start().State.Save(t.Context()))
	w.Must(w.Store.SaveStatePages(t.Context(), stalePages)) // as by a node that was frozen in the middle of a save
	w.Must(w.Store.SaveStateCheckpoint(t.Context(), staleCheckpoint))
	w.pruneReadings()
	w.want(w.start(), "a", `"mode":"cool"`)
}

func TestDamagedPageIsBuiltAgainFromReadings(t *testing.T) {
	w := newWorld(t)
	w.report("a", 2*day, `"mode":"off"`)
	w.seal()
	w.Must(w.start().State.Save(t.Context()))
	pages, err := store.StatePages.Select(w.Store.Reader(t.Context()), table.Query{})
	w.Must(err)
	pages[0].Data[len(pages[0].Data)/2]++
	w.Must(w.Store.SaveStatePages(t.Context(), pages))
	w.want(w.start(), "a", `"mode":"off"`)
}

func TestDeletedDevicesStateIsErasedFromMemoryAndTheStore(t *testing.T) {
	w := newWorld(t)
	w.report("a", 0, `"secret":1`)
	w.report("b", 0, `"mode":"off"`)
	node := w.start()
	w.Must(node.State.Save(t.Context()))
	w.Must(node.Devices.Delete(t.Context(), servicetest.Operator, "a"))
	servicetest.Equal(t, node.Registry.Reported.Names(), []string{"mode"})
	servicetest.Equal(t, w.start().Registry.Reported.Names(), []string{"mode"})

	w.Must(node.State.Save(t.Context()))
	pages, err := store.StatePages.Select(w.Store.Reader(t.Context()), table.Query{})
	w.Must(err)
	saved := &registry.New(w.Store).Reported // which has not heard of the deletion
	for _, page := range pages {
		w.Must(saved.MergePage(int(page.Page), page.Data, time.Now()))
	}
	servicetest.Equal(t, saved.Names(), []string{"mode"})
}

func TestDeviceThatOnlyConnectedIsSeenByEveryNode(t *testing.T) {
	w := newWorld(t)
	here, there, number := w.start(), w.start(), w.Device("b").Number
	here.Registry.Reported.Touch(number)
	w.Must(here.State.ShareSightings(t.Context()))
	w.Must(there.State.ShareSightings(t.Context()))
	for _, node := range []servicetest.Node{here, there, w.start()} {
		servicetest.Equal(t, node.Registry.Reported.Seen().ToArray(), []uint32{number})
		servicetest.Equal(t, node.Registry.Reported.LastSeen(number), here.Registry.Reported.LastSeen(number))
	}
}

// failingReadings fails for scale unit 1.
type failingReadings struct {
	store.Readings
	following, scanning bool
}

func (r *failingReadings) FollowReadings(ctx context.Context, f store.ReadingFollow, take func([]reading.Reading)) (store.Bookmark, error) {
	if r.following && f.Unit == 1 {
		return store.Bookmark{}, io.ErrUnexpectedEOF
	}
	return r.Readings.FollowReadings(ctx, f, take)
}

func (r *failingReadings) ReadingDays(ctx context.Context, unit fleet.ScaleUnit) ([]time.Time, error) {
	if r.scanning && unit == 1 {
		return nil, io.ErrUnexpectedEOF
	}
	return r.Readings.ReadingDays(ctx, unit)
}

func TestUnreadReadingsWidenNoAudience(t *testing.T) {
	w := newWorld(t)
	w.report("a", 0, `"oxygen":true`)
	w.report("c", 3*day, `"oxygen":true`)
	_, err := w.start().Groups.Put(t.Context(), servicetest.Operator, "medical", groups.Definition{Where: "reported.oxygen"})
	w.Must(err)

	for _, readings := range []*failingReadings{{Readings: w.Readings, following: true}, {Readings: w.Readings, scanning: true}} {
		devices := registry.New(w.Store)
		_, err := devices.Sync(t.Context())
		w.Must(err)
		service := state.New(w.Store, readings, devices, slog.New(slog.DiscardHandler))
		w.Must(service.Load(t.Context()))
		picks := func(text string) string {
			var target fleet.Target
			w.Must(json.Unmarshal([]byte(text), &target))
			audience, err := devices.Match(target)
			if errors.Is(err, fleet.ErrUnavailable) {
				return "refused"
			}
			w.Must(err)
			return strings.Join(devices.IDs(audience, 3), "")
		}
		sparing := []string{
			`{"all":true,"except":{"where":"reported.oxygen"}}`, `{"all":true,"except":{"group":"medical"}}`,
			`{"where":"not has(reported.oxygen)"}`, `{"where":"not group('medical')"}`, `{"where":"not has(last_seen)"}`,
		}
		for _, target := range sparing {
			servicetest.Equal(t, picks(target), "refused")
		}
		servicetest.Equal(t, picks(`{"feeder":"f"}`), "abc")
		servicetest.Equal(t, picks(`{"group":"medical"}`), "a")
		servicetest.Equal(t, picks(`{"where":"not has(reported.oxygen) and scale_unit != 1"}`), "b")

		readings.following, readings.scanning = false, false
		w.Must(service.Load(t.Context()))
		for _, target := range sparing {
			servicetest.Equal(t, picks(target), "b")
		}
	}
}

func TestSpooledReadingsWidenNoAudience(t *testing.T) {
	w := newWorld(t)
	node := w.start()
	w.Must(w.Store.AddToSpool(t.Context(), store.SpooledBatch{Unit: 1, Data: []byte("a reading of c")}, 1<<20))
	if _, err := node.Registry.Match(fleet.Target{Where: new("not has(last_seen)")}); !errors.Is(err, fleet.ErrUnavailable) {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestGroupHasAReadingOfAMomentAgo(t *testing.T) {
	w := newWorld(t)
	w.report("a", 0, `"oxygen":true`)
	node := w.start()
	_, err := node.Groups.Put(t.Context(), servicetest.Operator, "medical", groups.Definition{Where: "reported.oxygen"})
	w.Must(err)
	w.report("b", 0, `"oxygen":true`)
	testbed.Eventually(t, "a query alone to take in the reading", func() bool {
		members, err := node.Registry.Match(fleet.Target{Group: new("medical")})
		return err == nil && members.GetCardinality() == 2
	})
}
