package control

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/registry"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
)

const testScaleUnitSize = 2

// A cluster is two nodes over one real store.
type cluster struct {
	tb    testing.TB
	store *bolt.Store
	a, b  *Control
}

func newCluster(tb testing.TB) *cluster {
	tb.Helper()
	store, err := bolt.Open(tb.TempDir())
	must(tb, err)
	tb.Cleanup(func() { must(tb, store.Close()) })
	return &cluster{
		tb: tb, store: store,
		a: New(store, registry.New(store), testScaleUnitSize),
		b: New(store, registry.New(store), testScaleUnitSize),
	}
}

// enroll imports through node a.
func (c *cluster) enroll(enrollments ...device.Enrollment) ImportResult {
	c.tb.Helper()
	result, err := c.a.Import(c.tb.Context(), enrollments, ImportOptions{})
	must(c.tb, err)
	return result
}

// device reads through node b.
func (c *cluster) device(id string) *device.Device {
	c.tb.Helper()
	device, err := c.b.Device(c.tb.Context(), id)
	must(c.tb, err)
	return device
}

func (c *cluster) lacks(id string) {
	c.tb.Helper()
	_, err := c.b.Device(c.tb.Context(), id)
	refused(c.tb, err, fleet.ErrNotFound, id)
}

func (c *cluster) revision() fleet.Revision {
	c.tb.Helper()
	revision, err := c.b.registry.Sync(c.tb.Context())
	must(c.tb, err)
	return revision
}

// send sends through node a.
func (c *cluster) send(order Order) *command.Record {
	c.tb.Helper()
	record, err := c.a.Send(c.tb.Context(), order)
	must(c.tb, err)
	return record
}

func (c *cluster) stateOf(command *command.Record, id string) command.DeliveryState {
	c.tb.Helper()
	record, err := c.store.Command(c.tb.Context(), command.ID)
	must(c.tb, err)
	state, _ := record.Ledger.StateOf(c.device(id).Number)
	return state
}

func onFeeder(id, feeder string) device.Enrollment {
	return device.Enrollment{ID: id, ProfileEdit: device.ProfileEdit{Feeder: &feeder}}
}

func exempt(id string) device.Enrollment {
	return device.Enrollment{ID: id, ProfileEdit: device.ProfileEdit{Exempt: new(true)}}
}

func homes(count int) []device.Enrollment {
	enrollments := make([]device.Enrollment, count)
	for i := range enrollments {
		enrollments[i] = device.Enrollment{ID: fmt.Sprintf("ac-%07d", i), ProfileEdit: device.ProfileEdit{
			HousingUnit: new(fmt.Sprintf("home-%07d", i)), Neighborhood: new(fmt.Sprintf("area-%d", i/500)),
			Feeder: new(fmt.Sprintf("feeder-%d", i/2000)), RatedKW: new(3.6),
		}}
	}
	return enrollments
}

func shed(target fleet.Target) Order {
	return Order{By: access.Actor{Kind: access.ByPerson}, Request: command.CommandRequest{
		Name: command.Shed, Params: json.RawMessage(`{"target_c":27}`), Target: target, For: new(fleet.Duration(time.Hour)),
	}}
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func refused(tb testing.TB, err, kind error, mention string) {
	tb.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), mention) {
		tb.Fatalf("got %v, want %q that mentions %q", err, kind, mention)
	}
}

func equal[T any](tb testing.TB, got, want T) {
	tb.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		tb.Errorf("-want +got:\n%s", diff)
	}
}
