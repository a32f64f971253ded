// Package servicetest runs the services of two nodes over one real store, for the tests of each.
package servicetest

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
	"github.com/kingfleet/kingfleet/internal/fleet/aircon"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/registry"
	"github.com/kingfleet/kingfleet/internal/service"
	"github.com/kingfleet/kingfleet/internal/service/commands"
	"github.com/kingfleet/kingfleet/internal/service/devices"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
)

// Operator is a person with the rights to emergencies and settings.
var Operator = access.Actor{Kind: access.ByPerson, ID: "ann"}.Caller()

// Resident returns one who lives in a housing unit.
func Resident(home string) access.Caller {
	return access.Caller{Access: access.Access{Role: access.Resident, HousingUnit: home}}
}

// A Cluster is two nodes, whose scale units take two devices each.
type Cluster struct {
	testing.TB
	Store    *store.Store
	Readings store.Telemetry
	A, B     Node
}

// A Node is services on a registry of their own.
type Node struct {
	*service.All
	Registry *registry.Registry
}

func NewCluster(tb testing.TB) *Cluster {
	c, dir := &Cluster{TB: tb}, tb.TempDir()
	backend, err := bolt.Open(dir)
	c.Must(err)
	readings, err := bolt.OpenReadings(dir)
	c.Must(err)
	tb.Cleanup(func() { c.Must(errors.Join(backend.Close(), readings.Close())) })
	c.Store, c.Readings = store.New(backend), readings
	c.A, c.B = c.NewNode(registry.New(c.Store)), c.NewNode(registry.New(c.Store))
	return c
}

func (c *Cluster) NewNode(registry *registry.Registry) Node {
	return Node{service.New(service.Config{Store: c.Store, Readings: c.Readings, Registry: registry, ScaleUnitSize: 2}), registry}
}

// Enroll imports through node a.
func (c *Cluster) Enroll(enrollments ...device.Enrollment) devices.ImportResult {
	c.Helper()
	result, err := c.A.Devices.Import(c.Context(), Operator, enrollments, devices.ImportOptions{})
	c.Must(err)
	return result
}

// Device reads through node b.
func (c *Cluster) Device(id string) *device.Device {
	c.Helper()
	device, err := c.B.Devices.Device(c.Context(), Operator, id)
	c.Must(err)
	return device
}

func (c *Cluster) Lacks(id string) {
	c.Helper()
	_, err := c.B.Devices.Device(c.Context(), Operator, id)
	c.Refused(err, fleet.ErrNotFound, id)
}

func (c *Cluster) Revision() fleet.Revision {
	c.Helper()
	revision, err := c.B.Registry.Sync(c.Context())
	c.Must(err)
	return revision
}

// Send sends through node a.
func (c *Cluster) Send(order commands.Order) *command.Record {
	c.Helper()
	record, err := c.A.Commands.Send(c.Context(), Operator, order)
	c.Must(err)
	return record
}

func (c *Cluster) StateOf(command *command.Record, id string) command.DeliveryState {
	c.Helper()
	record, err := c.Store.Command(c.Context(), command.ID)
	c.Must(err)
	state, _ := record.Ledger.StateOf(c.Device(id).Number)
	return state
}

func OnFeeder(id, feeder string) device.Enrollment {
	return device.Enrollment{ID: id, ProfileEdit: device.ProfileEdit{Feeder: &feeder}}
}

func Exempt(id string) device.Enrollment {
	return device.Enrollment{ID: id, ProfileEdit: device.ProfileEdit{Exempt: new(true)}}
}

func Homes(count int) []device.Enrollment {
	enrollments := make([]device.Enrollment, count)
	for i := range enrollments {
		enrollments[i] = device.Enrollment{ID: fmt.Sprintf("ac-%07d", i), ProfileEdit: device.ProfileEdit{
			HousingUnit: new(fmt.Sprintf("home-%07d", i)), Neighborhood: new(fmt.Sprintf("area-%d", i/500)),
			Feeder: new(fmt.Sprintf("feeder-%d", i/2000)), RatedKW: new(3.6),
		}}
	}
	return enrollments
}

func Shed(target fleet.Target) commands.Order {
	return commands.Order{Request: command.Request{
		Name: aircon.Shed, Params: json.RawMessage(`{"target_c":27}`), Target: target, For: new(fleet.Duration(time.Hour)),
	}}
}

func (c *Cluster) Must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *Cluster) Refused(err, kind error, mention string) {
	c.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), mention) {
		c.Fatalf("got %v, want %q that mentions %q", err, kind, mention)
	}
}

func Equal[T any](tb testing.TB, got, want T) {
	tb.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		tb.Errorf("-want +got:\n%s", diff)
	}
}
