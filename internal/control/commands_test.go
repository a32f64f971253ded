package control

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/registry"
	"github.com/kingfleet/kingfleet/internal/store"
)

func TestAudienceIsTheFleetAtAcceptanceWhicheverNodeEnrolledIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // so that a busy machine cannot use up syncPatience
		c := newCluster(t)
		c.enroll(onFeeder("first", "f1"), onFeeder("elsewhere", "f2"))
		_, _, err := c.b.Enroll(t.Context(), onFeeder("just-now", "f1"))
		must(t, err)
		cmd := c.send(shed(fleet.Target{Feeder: new("f1")}))
		c.enroll(onFeeder("late", "f1"))
		for id, want := range map[string]command.DeliveryState{"first": command.Queued, "just-now": command.Queued, "elsewhere": "", "late": ""} {
			equal(t, c.stateOf(cmd, id), want)
		}
	})
}

func TestTargetThatMatchesNoDeviceIsRefused(t *testing.T) {
	c := newCluster(t)
	c.enroll(onFeeder("ac", "f1"))
	for mention, target := range map[string]fleet.Target{
		"target is missing": {},
		"feeder is empty":   {Feeder: new("")},
		`feeder "f2"`:       {Feeder: new("f2")},
		`"nobody"`:          {Devices: []string{"ac", "nobody"}},
	} {
		_, err := c.a.Send(t.Context(), shed(target))
		refused(t, err, fleet.ErrInvalid, mention)
	}
}

func TestExemptDeviceHearsOnlyAPersonWhoAddressesItsHome(t *testing.T) {
	c := newCluster(t)
	c.enroll(exempt("ac"))
	one, all := fleet.Target{Device: new("ac")}, fleet.Target{All: true}
	setMode := func(by access.ActorKind, target fleet.Target) Order {
		return Order{By: access.Actor{Kind: by}, Request: command.CommandRequest{Name: command.SetMode, Params: json.RawMessage(`{"mode":"off"}`), Target: target}}
	}
	equal(t, c.stateOf(c.send(setMode(access.ByPerson, one)), "ac"), command.Queued)
	listOfOne := fleet.Target{Devices: []string{"ac"}}
	for _, order := range []Order{shed(one), shed(all), setMode(access.ByPerson, all), setMode(access.ByPerson, listOfOne), setMode(access.ByJob, one)} {
		equal(t, c.stateOf(c.send(order), "ac"), command.Exempt)
	}
}

func TestRepeatedOrderGetsItsFirstAnswerEvenOnceItIsInvalid(t *testing.T) {
	c := newCluster(t)
	c.enroll(onFeeder("ac", "f1"))
	order := shed(fleet.Target{Device: new("ac")})
	order.IdempotencyKey = "once"
	first := c.send(order)
	equal(t, c.send(order).ID, first.ID)
	must(t, c.a.DeleteDevice(t.Context(), "ac"))
	equal(t, c.send(order).ID, first.ID)

	order.Request.Priority = command.Emergency
	_, err := c.b.Send(t.Context(), order)
	refused(t, err, fleet.ErrConflict, "")
	order.IdempotencyKey = strings.Repeat("k", maxIdempotencyKeyLength+1)
	_, err = c.b.Send(t.Context(), order)
	refused(t, err, fleet.ErrInvalid, "idempotency key")
}

func TestOrderUnderALostLeaseIsFenced(t *testing.T) {
	c := newCluster(t)
	c.enroll(onFeeder("ac", "f1"))
	order := shed(fleet.Target{All: true})
	order.Lease = &fleet.Lease{Slot: 3, Epoch: 7}
	_, err := c.a.Send(t.Context(), order)
	refused(t, err, store.ErrFenced, "")
}

func TestPreviewCountsTheAudienceAndStoresNothing(t *testing.T) {
	c := newCluster(t)
	c.enroll(onFeeder("ac-1", "f1"), onFeeder("ac-2", "f1"), exempt("ac-3"))
	preview, err := c.a.Preview(t.Context(), shed(fleet.Target{All: true}))
	must(t, err)
	equal(t, []int{preview.Total, preview.Online, preview.Offline, preview.Exempt}, []int{3, 0, 2, 1})
	commands, err := c.store.ListCommands(t.Context(), store.CommandQuery{Limit: 1})
	must(t, err)
	equal(t, len(commands), 0)
}

func TestAnyNodeCanCancel(t *testing.T) {
	c := newCluster(t)
	c.enroll(onFeeder("ac", "f1"))
	cmd := c.send(shed(fleet.Target{All: true}))
	_, err := c.b.Cancel(t.Context(), cmd.ID, access.Actor{})
	must(t, err)
	equal(t, c.stateOf(cmd, "ac"), command.Canceled)
}

// A slowFeed takes as long over every read as it would over a large import.
type slowFeed struct{ store.Devices }

func (f slowFeed) DeviceChanges(ctx context.Context, after fleet.Revision, yield func([]device.Device)) (fleet.Revision, error) {
	select {
	case <-time.After(time.Minute):
		return f.Devices.DeviceChanges(ctx, after, yield)
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func TestSlowRegistryNeitherHoldsUpNorWronglyRefusesACommand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		c.a = New(c.store, registry.New(slowFeed{c.store}), testScaleUnitSize)
		c.enroll(onFeeder("known", "f1"))
		_, _, err := c.b.Enroll(t.Context(), onFeeder("new", "f1"))
		must(t, err)

		began := time.Now()
		equal(t, c.stateOf(c.send(shed(fleet.Target{All: true})), "known"), command.Queued)
		equal(t, time.Since(began), syncPatience)
		equal(t, c.stateOf(c.send(shed(fleet.Target{Device: new("new")})), "new"), command.Queued)
	})
}
