package demand_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/event"
	"github.com/kingfleet/kingfleet/internal/service/demand/internal/town"
)

func TestCanceledEventShowsWhatRanAndEachRequest(t *testing.T) {
	s := newStory(t, 20)
	id := s.create(ask(5, time.Hour, emergency))
	s.wait(time.Minute)
	s.edit(id, event.Edit{ReduceKW: new(8.0), EndsAt: s.event(id).EndsAt.Add(time.Hour)})
	s.wait(time.Minute)
	must(s.town.Cancel(t.Context(), town.Operator, handle(id)))
	s.wait(10 * time.Minute)

	e, report := s.event(id), s.report(id)
	if e.Called(event.CallToRenew).IsEmpty() {
		t.Fatal("the extension sent no renewal")
	}
	for _, call := range e.AsRun().Calls {
		if !call.From.Before(e.CanceledAt) || call.Until.After(e.CanceledAt) {
			t.Errorf("a %s is shown from %v until %v, past the cancel at %v", call.Kind, call.From, call.Until, e.CanceledAt)
		}
	}
	want := []event.Ask{{At: e.CreatedAt, ReduceKW: 5}, {At: e.CreatedAt.Add(time.Minute), ReduceKW: 8}}
	if report.RanFor != fleet.Duration(2*time.Minute) || !slices.Equal(report.Asks, want) || report.Called == 0 {
		t.Errorf("it ran for %v with %d called, and was asked for %v", report.RanFor, report.Called, report.Asks)
	}
}

func TestPreviewGivesTheLoadNowAndWarnsOfNoControlGroup(t *testing.T) {
	s := newStory(t, 20)
	preview := func() event.Preview {
		p := must(s.town.Preview(t.Context(), town.Operator, ask(5, time.Hour)))
		var reportedKW float64
		for _, u := range s.town.Units {
			reportedKW += u.ReportedKW
		}
		s.near("the load now", p.LoadNowKW, reportedKW, 0.001)
		return p
	}
	if warnings := preview().Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "no control group, as that takes 120 eligible devices") {
		t.Errorf("the warnings are %q", warnings)
	}
	s.create(ask(10, time.Hour, emergency))
	s.wait(5 * time.Minute)
	if p := preview(); p.Eligible == p.Total {
		t.Error("the event has left every device eligible")
	}
}
