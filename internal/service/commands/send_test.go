package commands_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/aircon"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/registry"
	"github.com/kingfleet/kingfleet/internal/service/commands"
	"github.com/kingfleet/kingfleet/internal/service/servicetest"
	"github.com/kingfleet/kingfleet/internal/store"
)

func TestAudienceIsTheFleetAtAcceptanceWhicheverNodeEnrolledIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // so that a busy machine cannot use up syncPatience
		c := servicetest.NewCluster(t)
		c.Enroll(servicetest.OnFeeder("first", "f1"), servicetest.OnFeeder("elsewhere", "f2"))
		_, err := c.B.Devices.Enroll(t.Context(), servicetest.Operator, servicetest.OnFeeder("just-now", "f1"))
		c.Must(err)
		cmd := c.Send(servicetest.Shed(fleet.Target{Feeder: new("f1")}))
		c.Enroll(servicetest.OnFeeder("late", "f1"))
		for id, want := range map[string]command.DeliveryState{"first": command.Queued, "just-now": command.Queued, "elsewhere": "", "late": ""} {
			servicetest.Equal(t, c.StateOf(cmd, id), want)
		}
	})
}

func TestTargetThatMatchesNoDeviceIsRefused(t *testing.T) {
	c := servicetest.NewCluster(t)
	c.Enroll(servicetest.OnFeeder("ac", "f1"))
	for mention, target := range map[string]fleet.Target{
		"target is missing": {},
		"feeder is empty":   {Feeder: new("")},
		`feeder "f2"`:       {Feeder: new("f2")},
		`"nobody"`:          {Devices: []string{"ac", "nobody"}},
	} {
		_, err := c.A.Commands.Send(t.Context(), servicetest.Operator, servicetest.Shed(target))
		c.Refused(err, fleet.ErrInvalid, mention)
	}
}

func TestExemptDeviceHearsOnlyAPersonWhoAddressesItsHome(t *testing.T) {
	c := servicetest.NewCluster(t)
	c.Enroll(servicetest.Exempt("ac"))
	one, all := fleet.Target{Device: new("ac")}, fleet.Target{All: true}
	setMode := func(target fleet.Target) commands.Order {
		return commands.Order{Request: command.Request{Name: aircon.SetMode, Params: json.RawMessage(`{"mode":"off"}`), Target: target}}
	}
	servicetest.Equal(t, c.StateOf(c.Send(setMode(one)), "ac"), command.Queued)
	listOfOne := fleet.Target{Devices: []string{"ac"}}
	for _, order := range []commands.Order{servicetest.Shed(one), servicetest.Shed(all), setMode(all), setMode(listOfOne)} {
		servicetest.Equal(t, c.StateOf(c.Send(order), "ac"), command.Exempt)
	}
	byJob, err := c.A.Commands.Send(t.Context(), access.Actor{Kind: access.ByJob}.Caller(), setMode(one))
	c.Must(err)
	servicetest.Equal(t, c.StateOf(byJob, "ac"), command.Exempt)
}

func TestRepeatedOrderGetsItsFirstAnswerEvenOnceItIsInvalid(t *testing.T) {
	c := servicetest.NewCluster(t)
	c.Enroll(servicetest.OnFeeder("ac", "f1"))
	order := servicetest.Shed(fleet.Target{Device: new("ac")})
	order.IdempotencyKey = "once"
	first := c.Send(order)
	servicetest.Equal(t, c.Send(order).ID, first.ID)
	c.Must(c.A.Devices.Delete(t.Context(), servicetest.Operator, "ac"))
	servicetest.Equal(t, c.Send(order).ID, first.ID)

	order.Request.Priority = command.Emergency
	_, err := c.B.Commands.Send(t.Context(), servicetest.Operator, order)
	c.Refused(err, fleet.ErrConflict, "")
	order.IdempotencyKey = strings.Repeat("k", 256)
	_, err = c.B.Commands.Send(t.Context(), servicetest.Operator, order)
	c.Refused(err, fleet.ErrInvalid, "idempotency key")
}

func TestOrderUnderALostLeaseIsFenced(t *testing.T) {
	c := servicetest.NewCluster(t)
	c.Enroll(servicetest.OnFeeder("ac", "f1"))
	order := servicetest.Shed(fleet.Target{All: true})
	order.Lease = &fleet.Lease{Slot: 3, Epoch: 7}
	_, err := c.A.Commands.Send(t.Context(), servicetest.Operator, order)
	c.Refused(err, store.ErrFenced, "")
}

func TestPreviewCountsTheAudienceAndStoresNothing(t *testing.T) {
	c := servicetest.NewCluster(t)
	c.Enroll(servicetest.OnFeeder("ac-1", "f1"), servicetest.OnFeeder("ac-2", "f1"), servicetest.Exempt("ac-3"))
	preview, err := c.A.Commands.Preview(t.Context(), servicetest.Operator, servicetest.Shed(fleet.Target{All: true}))
	c.Must(err)
	servicetest.Equal(t, []int{preview.Total, preview.Online, preview.Offline, preview.Exempt}, []int{3, 0, 2, 1})
	commands, err := c.Store.ListCommands(t.Context(), store.CommandQuery{Limit: 1})
	c.Must(err)
	servicetest.Equal(t, len(commands), 0)
}

func TestAnyNodeCanCancel(t *testing.T) {
	c := servicetest.NewCluster(t)
	c.Enroll(servicetest.OnFeeder("ac", "f1"))
	cmd := c.Send(servicetest.Shed(fleet.Target{All: true}))
	_, err := c.B.Commands.Cancel(t.Context(), servicetest.Operator, cmd.ID)
	c.Must(err)
	servicetest.Equal(t, c.StateOf(cmd, "ac"), command.Canceled)
}

// A slowFeed takes as long over every read as it would over a large import.
type slowFeed struct{ *store.Store }

func (f slowFeed) DeviceChanges(ctx context.Context, after fleet.Revision, yield func([]device.Device)) (fleet.Revision, error) {
	select {
	case <-time.After(time.Minute):
		return f.Store.DeviceChanges(ctx, after, yield)
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func TestPreviewAndSendAgreeOnAnExemptionThatTheRegistryLacks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := servicetest.NewCluster(t)
		c.A = c.NewNode(registry.New(slowFeed{c.Store}))
		c.Enroll(servicetest.OnFeeder("spared", "f1"), servicetest.OnFeeder("other", "f1"))
		_, err := c.B.Devices.Edit(t.Context(), servicetest.Operator, "spared", device.ProfileEdit{Exempt: new(true)})
		c.Must(err)

		order := servicetest.Shed(fleet.Target{All: true})
		preview, err := c.A.Commands.Preview(t.Context(), servicetest.Operator, order)
		c.Must(err)
		servicetest.Equal(t, []int{preview.Exempt, c.Send(order).Ledger.Counts()[command.Exempt]}, []int{1, 1})
	})
}

func TestSlowRegistryNeitherHoldsUpNorWronglyRefusesACommand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := servicetest.NewCluster(t)
		c.A = c.NewNode(registry.New(slowFeed{c.Store}))
		c.Enroll(servicetest.OnFeeder("known", "f1"))
		_, err := c.B.Devices.Enroll(t.Context(), servicetest.Operator, servicetest.OnFeeder("new", "f1"))
		c.Must(err)

		began := time.Now()
		servicetest.Equal(t, c.StateOf(c.Send(servicetest.Shed(fleet.Target{All: true})), "known"), command.Queued)
		servicetest.Equal(t, time.Since(began), 100*time.Millisecond)
		servicetest.Equal(t, c.StateOf(c.Send(servicetest.Shed(fleet.Target{Device: new("new")})), "new"), command.Queued)
	})
}
