package devices_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/service/devices"
	"github.com/kingfleet/kingfleet/internal/service/servicetest"
)

func TestImportNumbersNewDevicesInFileOrder(t *testing.T) {
	c := servicetest.NewCluster(t)
	c.Enroll(servicetest.OnFeeder("old", "f1"))
	result := c.Enroll(device.Enrollment{ID: "z"}, servicetest.OnFeeder("old", "f2"), device.Enrollment{ID: "a", Key: "from the factory"})

	z, a := c.Device("z"), c.Device("a")
	servicetest.Equal(t, []fleet.DeviceNumber{c.Device("old").Number, z.Number, a.Number}, []fleet.DeviceNumber{0, 1, 2})
	servicetest.Equal(t, []fleet.ScaleUnit{z.ScaleUnit, a.ScaleUnit}, []fleet.ScaleUnit{0, 1})
	servicetest.Equal(t, z.KeyHash.Matches(result.Created[0].Key) && a.KeyHash.Matches("from the factory"), true)
	servicetest.Equal(t, result.Created[1], devices.CreatedDevice{ID: "a"})
}

func TestImportingAgainKeepsKeysExemptionsAndRevocations(t *testing.T) {
	c := servicetest.NewCluster(t)
	key := c.Enroll(servicetest.Exempt("moved"), device.Enrollment{ID: "same", Key: "k"}, device.Enrollment{ID: "revoked", Key: "k"}).Created[0].Key
	_, err := c.B.Devices.Revoke(t.Context(), servicetest.Operator, "revoked")
	c.Must(err)

	moved := servicetest.OnFeeder("moved", "f2")
	moved.Key = "another"
	rows := []device.Enrollment{moved, {ID: "same", Key: "k"}, {ID: "revoked", Key: "k"}}
	servicetest.Equal(t, c.Enroll(rows...), devices.ImportResult{
		Updated:   []devices.UpdatedDevice{{"moved", []string{"feeder"}, device.ProfileEdit{Feeder: new("")}, moved.ProfileEdit}},
		Unchanged: 2, KeysIgnored: []string{"moved", "revoked"},
	})
	servicetest.Equal(t, c.Device("moved").Profile, device.Profile{Feeder: "f2", Exempt: true})
	servicetest.Equal(t, c.Device("moved").KeyHash.Matches(key) && c.Device("revoked").Revoked(), true)

	before := c.Revision()
	servicetest.Equal(t, c.Enroll(rows...).Unchanged, 3)
	servicetest.Equal(t, c.Revision(), before)
}

func TestDryRunShowsTheChangesAndMakesNone(t *testing.T) {
	c := servicetest.NewCluster(t)
	c.Enroll(servicetest.OnFeeder("old", "f1"))
	before := c.Revision()
	result, err := c.A.Devices.Import(t.Context(), servicetest.Operator, []device.Enrollment{servicetest.Exempt("old"), {ID: "new"}}, devices.ImportOptions{DryRun: true})
	c.Must(err)
	servicetest.Equal(t, result, devices.ImportResult{Created: []devices.CreatedDevice{{ID: "new"}}, Updated: []devices.UpdatedDevice{
		{"old", []string{"exempt"}, device.ProfileEdit{Exempt: new(false)}, device.ProfileEdit{Exempt: new(true)}},
	}})
	servicetest.Equal(t, c.Revision(), before)
	c.Enroll(device.Enrollment{ID: "next"})
	servicetest.Equal(t, c.Device("next").Number, 1)
}

func TestOneBadRowImportsNothing(t *testing.T) {
	c := servicetest.NewCluster(t)
	full := device.Enrollment{ID: "full", ProfileEdit: device.ProfileEdit{Attributes: map[string]string{}}}
	for i := range 64 {
		full.Attributes[fmt.Sprint(i)] = "set"
	}
	c.Enroll(full)
	for mention, bad := range map[string]device.Enrollment{
		"device 2 of":     {ID: "a b"},
		"devices 1 and 2": {ID: "good"},
		"65 attributes":   {ID: "full", ProfileEdit: device.ProfileEdit{Attributes: map[string]string{"one": "more"}}},
	} {
		_, err := c.A.Devices.Import(t.Context(), servicetest.Operator, []device.Enrollment{{ID: "good"}, bad}, devices.ImportOptions{})
		c.Refused(err, fleet.ErrInvalid, mention)
		c.Lacks("good")
	}
}

func TestInterruptedImportLeavesNothingAndCanBeRunAgain(t *testing.T) {
	c := servicetest.NewCluster(t)
	rows := servicetest.Homes(2500)
	ctx, cancel := context.WithCancel(t.Context())
	_, err := c.A.Devices.Import(ctx, servicetest.Operator, rows, devices.ImportOptions{Progress: func(int, int) { cancel() }})
	c.Refused(err, context.Canceled, "")
	c.Lacks(rows[0].ID)

	var last []int
	result, err := c.A.Devices.Import(t.Context(), servicetest.Operator, rows, devices.ImportOptions{Progress: func(done, total int) {
		c.Lacks(rows[0].ID)
		last = []int{done, total}
	}})
	c.Must(err)
	servicetest.Equal(t, last, []int{2500, 2500})
	servicetest.Equal(t, c.Device(rows[0].ID).KeyHash.Matches(result.Created[0].Key), true)
}

func TestImportNeverUndoesAChangeMadeWhileItRan(t *testing.T) {
	changes := map[string]func(context.Context, servicetest.Node) error{
		"exemption": func(ctx context.Context, n servicetest.Node) error {
			_, err := n.Devices.Edit(ctx, servicetest.Operator, "old", device.ProfileEdit{Exempt: new(true)})
			return err
		},
		"revocation": func(ctx context.Context, n servicetest.Node) error {
			_, err := n.Devices.Revoke(ctx, servicetest.Operator, "old")
			return err
		},
		"deletion": func(ctx context.Context, n servicetest.Node) error {
			return n.Devices.Delete(ctx, servicetest.Operator, "old")
		},
		"enrollment": func(ctx context.Context, n servicetest.Node) error {
			_, err := n.Devices.Enroll(ctx, servicetest.Operator, device.Enrollment{ID: "new"})
			return err
		},
	}
	for name, change := range changes {
		for _, where := range []string{"here", "elsewhere"} {
			t.Run(name+" "+where, func(t *testing.T) {
				c := servicetest.NewCluster(t)
				c.Enroll(servicetest.OnFeeder("old", "f1"))
				node := map[string]servicetest.Node{"here": c.A, "elsewhere": c.B}[where]
				var changed fleet.Revision
				_, err := c.A.Devices.Import(t.Context(), servicetest.Operator, []device.Enrollment{servicetest.OnFeeder("old", "f2"), {ID: "new"}}, devices.ImportOptions{Progress: func(int, int) {
					c.Must(change(t.Context(), node))
					changed = c.Revision()
				}})
				c.Refused(err, fleet.ErrConflict, "while the import ran")
				servicetest.Equal(t, c.Revision(), changed)
			})
		}
	}
}

func TestImportGoesOnPastChangesToDevicesThatItDoesNotWrite(t *testing.T) {
	c := servicetest.NewCluster(t)
	c.Enroll(servicetest.OnFeeder("same", "f1"), servicetest.OnFeeder("moved", "f1"))
	rows := []device.Enrollment{servicetest.OnFeeder("same", "f1"), servicetest.OnFeeder("moved", "f2"), {ID: "new"}}
	_, err := c.A.Devices.Import(t.Context(), servicetest.Operator, rows, devices.ImportOptions{Progress: func(int, int) {
		_, err := c.B.Devices.Edit(t.Context(), servicetest.Operator, "same", device.ProfileEdit{Exempt: new(true)})
		c.Must(err)
	}})
	c.Must(err)
	servicetest.Equal(t, []any{c.Device("same").Exempt, c.Device("moved").Feeder, c.Device("new").ID}, []any{true, "f2", "new"})
}

// BenchmarkImport also reports the longest wait of the commands and edits made meanwhile.
func BenchmarkImport(b *testing.B) {
	for _, count := range []int{250_000, 2_500_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			rows := servicetest.Homes(count)
			order := servicetest.Shed(fleet.Target{All: true})
			order.Request.Priority = command.Emergency // or the lone bystander's mailbox would fill
			var slowestCommand, slowestEdit time.Duration
			for b.Loop() {
				c := servicetest.NewCluster(b)
				c.Enroll(servicetest.OnFeeder("bystander", "f1"))
				importing, stop := context.WithCancel(b.Context())
				var others errgroup.Group
				others.Go(func() error {
					return timeRepeatedly(importing, &slowestCommand, func() error {
						_, err := c.A.Commands.Send(b.Context(), servicetest.Operator, order)
						return err
					})
				})
				others.Go(func() error {
					return timeRepeatedly(importing, &slowestEdit, func() error {
						_, err := c.A.Devices.Revoke(b.Context(), servicetest.Operator, "bystander")
						return err
					})
				})
				_, err := c.A.Devices.Import(b.Context(), servicetest.Operator, rows, devices.ImportOptions{})
				stop()
				c.Must(errors.Join(err, others.Wait()))
			}
			b.ReportMetric(float64(slowestCommand.Milliseconds()), "ms/slowest-command")
			b.ReportMetric(float64(slowestEdit.Milliseconds()), "ms/slowest-edit")
		})
	}
}

func timeRepeatedly(ctx context.Context, slowest *time.Duration, call func() error) error {
	for tick := time.Tick(50 * time.Millisecond); ctx.Err() == nil; <-tick {
		began := time.Now()
		if err := call(); err != nil {
			return err
		}
		*slowest = max(*slowest, time.Since(began))
	}
	return nil
}
