package control

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

func inHome(id, home string) device.Enrollment {
	return device.Enrollment{ID: id, ProfileEdit: device.ProfileEdit{HousingUnit: &home}}
}

func TestCeilingIsRefusedAboveTheLimitAndFilledInBelowFirmwares(t *testing.T) {
	c := newCluster(t)
	c.enroll(homes(1)...)
	hot := shed(fleet.Target{All: true})
	hot.Request.Params, hot.Request.Priority = json.RawMessage(`{"duty_percent":0,"ceiling_c":33}`), command.Emergency
	_, err := c.a.Send(t.Context(), hot)
	refused(t, err, fleet.ErrInvalid, "32 °C")

	c.a.Limits.CeilingC = 29
	equal(t, string(c.send(shed(fleet.Target{All: true})).Params), `{"ceiling_c":29,"target_c":27}`)
}

func TestOptOutBindsTheWholeHomeAndOutlastsAShortRetention(t *testing.T) {
	c := newCluster(t)
	c.enroll(inHome("hall", "elm"), inHome("attic", "elm"), inHome("next-door", "oak"))
	must(t, c.b.OptOut(t.Context(), "elm", c.send(shed(fleet.Target{Device: new("hall")})).ID))
	c.enroll(inHome("added", "elm"))
	later := time.Now().Add(20 * time.Hour)
	c.a.Now = func() time.Time { return later }
	must(t, c.store.ExpireCommands(t.Context(), later.Add(-time.Hour)))
	must(t, c.a.PruneCommands(t.Context(), later, time.Minute))

	preview, err := c.a.Preview(t.Context(), shed(fleet.Target{All: true}))
	must(t, err)
	equal(t, []int{preview.Total, preview.Offline, preview.Limited, preview.LimitedBy[command.LimitOptOut]}, []int{4, 1, 3, 3})
	equal(t, c.stateOf(c.send(shed(fleet.Target{All: true})), "added"), command.Limited)
}

func TestRestoreEndsAShedOfADeviceThatHasSinceChangedFeederOrBeenDeactivated(t *testing.T) {
	c := newCluster(t)
	c.enroll(onFeeder("moved", "f1"), onFeeder("retired", "f1"))
	order := shed(fleet.Target{Feeder: new("f1")})
	sent := c.send(order)
	c.enroll(onFeeder("moved", "f2"))
	_, err := c.a.amend(t.Context(), c.a.enrolled, "retired", func(d *device.Device) error { d.Deactivated = true; return nil })
	must(t, err)

	order.Request = command.CommandRequest{Name: command.Restore, Target: order.Request.Target}
	restore := c.send(order)
	for _, id := range []string{"moved", "retired"} {
		equal(t, []command.DeliveryState{c.stateOf(sent, id), c.stateOf(restore, id)}, []command.DeliveryState{command.Canceled, command.Queued})
	}
	_, err = c.a.Send(t.Context(), order)
	refused(t, err, fleet.ErrInvalid, "no device is in")
}

// BenchmarkEmergency accepts one for a fleet in which a fifth of the homes have two units,
// one in a hundred is exempt, and all have been shed in the day before.
func BenchmarkEmergency(b *testing.B) {
	rows := homes(2_500_000)
	for i := range rows {
		if i%6 == 1 {
			rows[i].HousingUnit = rows[i-1].HousingUnit
		}
		rows[i].Exempt = new(i%101 == 0)
	}
	c := newCluster(b)
	c.enroll(rows...)
	order := shed(fleet.Target{All: true})
	earlier := c.send(order)
	for i := range 200 {
		if home := fmt.Sprintf("home-%07d", 6*i+2); (6*i+2)%101 != 0 {
			must(b, c.a.OptOut(b.Context(), home, earlier.ID))
		}
	}
	for _, priority := range []command.Priority{command.Normal, command.Emergency} {
		b.Run(string(priority), func(b *testing.B) {
			order.Request.Priority, order.Request.ReplaceKey = priority, string(priority)
			for b.Loop() {
				c.send(order)
			}
		})
	}
}
