package control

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
)

func TestImportNumbersNewDevicesInFileOrder(t *testing.T) {
	c := newCluster(t)
	c.enroll(onFeeder("old", "f1"))
	result := c.enroll(device.Enrollment{ID: "z"}, onFeeder("old", "f2"), device.Enrollment{ID: "a", Key: "from the factory"})

	z, a := c.device("z"), c.device("a")
	equal(t, []fleet.DeviceNumber{c.device("old").Number, z.Number, a.Number}, []fleet.DeviceNumber{0, 1, 2})
	equal(t, []fleet.ScaleUnit{z.ScaleUnit, a.ScaleUnit}, []fleet.ScaleUnit{0, 1})
	equal(t, z.KeyHash.Matches(result.Created[0].Key) && a.KeyHash.Matches("from the factory"), true)
	equal(t, result.Created[1], CreatedDevice{ID: "a"})
}

func TestImportingAgainKeepsKeysExemptionsAndRevocations(t *testing.T) {
	c := newCluster(t)
	key := c.enroll(exempt("moved"), device.Enrollment{ID: "same", Key: "k"}, device.Enrollment{ID: "revoked", Key: "k"}).Created[0].Key
	_, err := c.b.RevokeDevice(t.Context(), "revoked")
	must(t, err)

	moved := onFeeder("moved", "f2")
	moved.Key = "another"
	rows := []device.Enrollment{moved, {ID: "same", Key: "k"}, {ID: "revoked", Key: "k"}}
	equal(t, c.enroll(rows...), ImportResult{
		Updated:   []UpdatedDevice{{"moved", []string{"feeder"}, device.ProfileEdit{Feeder: new("")}, moved.ProfileEdit}},
		Unchanged: 2, KeysIgnored: []string{"moved", "revoked"},
	})
	equal(t, c.device("moved").Profile, device.Profile{Feeder: "f2", Exempt: true})
	equal(t, c.device("moved").KeyHash.Matches(key) && c.device("revoked").Revoked(), true)

	before := c.revision()
	equal(t, c.enroll(rows...).Unchanged, 3)
	equal(t, c.revision(), before)
}

func TestDryRunShowsTheChangesAndMakesNone(t *testing.T) {
	c := newCluster(t)
	c.enroll(onFeeder("old", "f1"))
	before := c.revision()
	result, err := c.a.Import(t.Context(), []device.Enrollment{exempt("old"), {ID: "new"}}, ImportOptions{DryRun: true})
	must(t, err)
	equal(t, result, ImportResult{Created: []CreatedDevice{{ID: "new"}}, Updated: []UpdatedDevice{
		{"old", []string{"exempt"}, device.ProfileEdit{Exempt: new(false)}, device.ProfileEdit{Exempt: new(true)}},
	}})
	equal(t, c.revision(), before)
	c.enroll(device.Enrollment{ID: "next"})
	equal(t, c.device("next").Number, 1)
}

func TestOneBadRowImportsNothing(t *testing.T) {
	c := newCluster(t)
	full := device.Enrollment{ID: "full", ProfileEdit: device.ProfileEdit{Attributes: map[string]string{}}}
	for i := range 64 {
		full.Attributes[fmt.Sprint(i)] = "set"
	}
	c.enroll(full)
	for mention, bad := range map[string]device.Enrollment{
		"device 2 of":     {ID: "a b"},
		"devices 1 and 2": {ID: "good"},
		"65 attributes":   {ID: "full", ProfileEdit: device.ProfileEdit{Attributes: map[string]string{"one": "more"}}},
	} {
		_, err := c.a.Import(t.Context(), []device.Enrollment{{ID: "good"}, bad}, ImportOptions{})
		refused(t, err, fleet.ErrInvalid, mention)
		c.lacks("good")
	}
}

func TestInterruptedImportLeavesNothingAndCanBeRunAgain(t *testing.T) {
	c := newCluster(t)
	rows := homes(2500)
	ctx, cancel := context.WithCancel(t.Context())
	_, err := c.a.Import(ctx, rows, ImportOptions{Progress: func(int, int) { cancel() }})
	refused(t, err, context.Canceled, "")
	c.lacks(rows[0].ID)

	var last []int
	result, err := c.a.Import(t.Context(), rows, ImportOptions{Progress: func(done, total int) {
		c.lacks(rows[0].ID)
		last = []int{done, total}
	}})
	must(t, err)
	equal(t, last, []int{2500, 2500})
	equal(t, c.device(rows[0].ID).KeyHash.Matches(result.Created[0].Key), true)
}

func TestImportNeverUndoesAChangeMadeWhileItRan(t *testing.T) {
	changes := map[string]func(context.Context, *Control) error{
		"exemption": func(ctx context.Context, c *Control) error {
			_, err := c.EditDevice(ctx, "old", device.ProfileEdit{Exempt: new(true)})
			return err
		},
		"revocation": func(ctx context.Context, c *Control) error {
			_, err := c.RevokeDevice(ctx, "old")
			return err
		},
		"deletion": func(ctx context.Context, c *Control) error { return c.DeleteDevice(ctx, "old") },
		"enrollment": func(ctx context.Context, c *Control) error {
			_, _, err := c.Enroll(ctx, device.Enrollment{ID: "new"})
			return err
		},
	}
	for name, change := range changes {
		for _, where := range []string{"here", "elsewhere"} {
			t.Run(name+" "+where, func(t *testing.T) {
				c := newCluster(t)
				c.enroll(onFeeder("old", "f1"))
				node := map[string]*Control{"here": c.a, "elsewhere": c.b}[where]
				var changed fleet.Revision
				_, err := c.a.Import(t.Context(), []device.Enrollment{onFeeder("old", "f2"), {ID: "new"}}, ImportOptions{Progress: func(int, int) {
					must(t, change(t.Context(), node))
					changed = c.revision()
				}})
				refused(t, err, fleet.ErrConflict, "while the import ran")
				equal(t, c.revision(), changed)
			})
		}
	}
}

func TestImportGoesOnPastChangesToDevicesThatItDoesNotWrite(t *testing.T) {
	c := newCluster(t)
	c.enroll(onFeeder("same", "f1"), onFeeder("moved", "f1"))
	rows := []device.Enrollment{onFeeder("same", "f1"), onFeeder("moved", "f2"), {ID: "new"}}
	_, err := c.a.Import(t.Context(), rows, ImportOptions{Progress: func(int, int) {
		_, err := c.b.EditDevice(t.Context(), "same", device.ProfileEdit{Exempt: new(true)})
		must(t, err)
	}})
	must(t, err)
	equal(t, []any{c.device("same").Exempt, c.device("moved").Feeder, c.device("new").ID}, []any{true, "f2", "new"})
}

// BenchmarkImport also reports the longest wait of the commands and edits made meanwhile.
func BenchmarkImport(b *testing.B) {
	for _, count := range []int{250_000, 2_500_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			rows := homes(count)
			order := shed(fleet.Target{All: true})
			order.Request.Priority = command.Emergency // or the lone bystander's mailbox would fill
			var slowestCommand, slowestEdit time.Duration
			for b.Loop() {
				c := newCluster(b)
				c.enroll(onFeeder("bystander", "f1"))
				importing, stop := context.WithCancel(b.Context())
				var others errgroup.Group
				others.Go(func() error {
					return timeRepeatedly(importing, &slowestCommand, func() error {
						_, err := c.a.Send(b.Context(), order)
						return err
					})
				})
				others.Go(func() error {
					return timeRepeatedly(importing, &slowestEdit, func() error {
						_, err := c.a.RevokeDevice(b.Context(), "bystander")
						return err
					})
				})
				_, err := c.a.Import(b.Context(), rows, ImportOptions{})
				stop()
				must(b, errors.Join(err, others.Wait()))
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
