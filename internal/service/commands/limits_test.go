package commands_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/aircon"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/service/servicetest"
)

func inHome(id, home string) device.Enrollment {
	return device.Enrollment{ID: id, ProfileEdit: device.ProfileEdit{HousingUnit: &home}}
}

func TestCeilingIsRefusedAboveTheLimitAndFilledInBelowFirmwares(t *testing.T) {
	c := servicetest.NewCluster(t)
	c.Enroll(servicetest.Homes(1)...)
	hot := servicetest.Shed(fleet.Target{All: true})
	hot.Request.Params, hot.Request.Priority = json.RawMessage(`{"duty_percent":0,"ceiling_c":33}`), command.Emergency
	_, err := c.A.Commands.Send(t.Context(), servicetest.Operator, hot)
	c.Refused(err, fleet.ErrInvalid, "32 °C")

	c.A.Commands.Limits.CeilingC = 29
	servicetest.Equal(t, string(c.Send(servicetest.Shed(fleet.Target{All: true})).Params), `{"ceiling_c":29,"target_c":27}`)
}

func TestOptOutBindsTheWholeHomeAndOutlastsAShortRetention(t *testing.T) {
	c := servicetest.NewCluster(t)
	c.Enroll(inHome("hall", "elm"), inHome("attic", "elm"), inHome("next-door", "oak"))
	_, err := c.B.Homes.OptOut(t.Context(), servicetest.Resident("elm"), c.Send(servicetest.Shed(fleet.Target{Device: new("hall")})).ID)
	c.Must(err)
	c.Enroll(inHome("added", "elm"))
	later := time.Now().Add(20 * time.Hour)
	c.A.Commands.Now = func() time.Time { return later }
	c.Must(c.Store.ExpireCommands(t.Context(), later.Add(-time.Hour)))
	c.Must(c.A.Commands.Prune(t.Context(), later, time.Minute))

	preview, err := c.A.Commands.Preview(t.Context(), servicetest.Operator, servicetest.Shed(fleet.Target{All: true}))
	c.Must(err)
	servicetest.Equal(t, []int{preview.Total, preview.Offline, preview.Limited, preview.LimitedBy[command.LimitOptOut]}, []int{4, 1, 3, 3})
	servicetest.Equal(t, c.StateOf(c.Send(servicetest.Shed(fleet.Target{All: true})), "added"), command.Limited)
}

func TestRestoreEndsAShedOfADeviceThatHasSinceChangedFeederOrBeenDeactivated(t *testing.T) {
	c := servicetest.NewCluster(t)
	c.Enroll(servicetest.OnFeeder("moved", "f1"), servicetest.OnFeeder("retired", "f1"))
	order := servicetest.Shed(fleet.Target{Feeder: new("f1")})
	sent := c.Send(order)
	c.Enroll(servicetest.OnFeeder("moved", "f2"))
	_, err := c.A.Devices.SetDeactivated(t.Context(), servicetest.Operator, "retired", true)
	c.Must(err)

	order.Request = command.Request{Name: aircon.Restore, Target: order.Request.Target}
	restore := c.Send(order)
	for _, id := range []string{"moved", "retired"} {
		servicetest.Equal(t, []command.DeliveryState{c.StateOf(sent, id), c.StateOf(restore, id)}, []command.DeliveryState{command.Canceled, command.Queued})
	}
	_, err = c.A.Commands.Send(t.Context(), servicetest.Operator, order)
	c.Refused(err, fleet.ErrInvalid, "no device is in")
}

// BenchmarkEmergency accepts one for a fleet in which a fifth of the homes have two units,
// one in a hundred is exempt, and all have been shed in the day before.
func BenchmarkEmergency(b *testing.B) {
	rows := servicetest.Homes(2_500_000)
	for i := range rows {
		if i%6 == 1 {
			rows[i].HousingUnit = rows[i-1].HousingUnit
		}
		rows[i].Exempt = new(i%101 == 0)
	}
	c := servicetest.NewCluster(b)
	c.Enroll(rows...)
	order := servicetest.Shed(fleet.Target{All: true})
	earlier := c.Send(order)
	for i := range 200 {
		if home := fmt.Sprintf("home-%07d", 6*i+2); (6*i+2)%101 != 0 {
			c.Must(c.A.Commands.OptOut(b.Context(), servicetest.Operator, earlier.ID, c.A.Registry.Members(device.Home{HousingUnit: home})))
		}
	}
	for _, priority := range []command.Priority{command.Normal, command.Emergency} {
		b.Run(string(priority), func(b *testing.B) {
			order.Request.Priority, order.Request.ReplaceKey = priority, string(priority)
			for b.Loop() {
				c.Send(order)
			}
		})
	}
}
