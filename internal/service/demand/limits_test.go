package demand_test

import (
	"encoding/json"
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/event"
	"github.com/kingfleet/kingfleet/internal/fleet/guard"
	"github.com/kingfleet/kingfleet/internal/service/demand/internal/town"
	"github.com/kingfleet/kingfleet/internal/store"
)

func to(devices ...string) func(*command.Request) {
	return func(r *command.Request) { r.Target = fleet.Target{Devices: devices} }
}

func TestShedsByHandCountTowardAnEventsLimits(t *testing.T) {
	s := newStory(t, 10, perDay(time.Hour))
	s.shed(50, 40*time.Minute, to("0", "1"))
	s.ok(s.town.Store.OptOut(t.Context(), s.shed(50, time.Minute, to("2")).ID, roaring.BitmapOf(2), s.town.Now))
	s.wait(41 * time.Minute)
	want := map[event.Exclusion]int{event.ExcludedDay: 2, event.ExcludedOptOut: 1}
	if out := s.leftOut(ask(100, 20*time.Minute)); !maps.Equal(out, want) {
		t.Errorf("an event leaves out %v", out)
	}

	s.create(ask(100, 20*time.Minute, emergency))
	s.wait(time.Minute)
	log := must(s.town.Store.ListAudit(t.Context(), store.AuditQuery{Limit: 10}))
	if s.shedding().GetCardinality() != 10 || len(log) != 1 || string(log[0].Details["devices"]) != `{"hours_per_day":2,"opted_out":1}` {
		t.Errorf("in an emergency %v shed, and the audit log is %s", s.shedding(), must(json.Marshal(log)))
	}
}

func TestReleaseAndRenewalPassALimitThatTheEventHasReached(t *testing.T) {
	s := newStory(t, 40, perDay(130*time.Minute))
	id := s.create(ask(40, 90*time.Minute))
	s.wait(10 * time.Minute)
	s.edit(id, event.Edit{EndsAt: afternoon.Add(2 * time.Hour)}) // with its restore, the whole limit
	s.wait(10 * time.Minute)
	held := s.shedding()
	if renewed := s.event(id).Called(event.CallToRenew); renewed.AndCardinality(held) < held.GetCardinality()/2 {
		t.Errorf("%v shed, and %v were renewed", held, renewed)
	}
	s.edit(id, event.Edit{ReduceKW: new(5.0)})
	s.wait(4 * time.Minute)
	if released := s.event(id).Called(event.CallToRelease); released.IsEmpty() || released.Intersects(s.shedding()) {
		t.Errorf("%v were released, and %v shed", released, s.shedding())
	}
}

func TestEventKeepsWithinTheCeilingAndTheEmergencyLimit(t *testing.T) {
	s := newStory(t, 2, func(c *town.Config) {
		c.Guard = guard.Limits{PerDay: 6 * time.Hour, Emergency: time.Hour, CeilingC: 27}
	})
	refused := func(err error, cause string) {
		t.Helper()
		if !errors.Is(err, fleet.ErrInvalid) || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
	_, err := s.town.Create(t.Context(), town.Operator, ask(5, time.Hour, func(r *event.Request) { r.CeilingC = new(28.0) }))
	refused(err, "pass 27 °C")
	_, err = s.town.Create(t.Context(), town.Operator, ask(5, 2*time.Hour, emergency))
	refused(err, "may last 1h")

	id := s.create(ask(100, time.Hour, emergency))
	if ceilingC := s.event(id).CeilingC; ceilingC != 27 {
		t.Errorf("the ceiling is by default %v", ceilingC)
	}
	s.town.Commands.Limits.CeilingC = 26
	s.wait(50 * time.Minute)
	_, err = s.town.Edit(t.Context(), town.Operator, handle(id), event.Edit{EndsAt: afternoon.Add(2 * time.Hour)})
	refused(err, "may last 1h")
	for _, u := range s.town.Units {
		if u.Sheds != 1 || u.HighestC > 26.1 {
			t.Errorf("under a lowered limit, unit %s was shed %d times and reached %v °C", u.ID, u.Sheds, u.HighestC)
		}
	}
}

func TestEmergencyEventTakesOverFromACanceledBroadcastAtOnce(t *testing.T) {
	s := newStory(t, 5)
	broadcast := s.shed(50, 24*time.Hour, func(r *command.Request) {
		r.Priority, r.Params = command.Emergency, []byte(`{"duty_percent":50,"resume_within":"4h"}`)
	})
	s.wait(2 * time.Minute)
	if out := s.leftOut(ask(5, time.Hour, emergency)); out[event.ExcludedOtherShed] != 5 {
		t.Errorf("under the broadcast, it leaves out %v", out)
	}
	must(s.town.Store.CancelCommand(t.Context(), broadcast.ID, broadcast.SentBy, s.town.Now))
	if out := s.leftOut(ask(5, time.Hour, emergency)); len(out) > 0 {
		t.Errorf("after the broadcast, it leaves out %v", out)
	}
}
