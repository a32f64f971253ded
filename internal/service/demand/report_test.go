package demand_test

import (
	"strings"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/service/demand/internal/town"
)

func TestFinalReportShowsEachPhaseAndTheRebound(t *testing.T) {
	s := newStory(t, 300, with(map[town.Quirk]float64{town.Declining: 0.1}))
	id := s.create(ask(200, 40*time.Minute))
	s.wait(91 * time.Minute)
	r := s.report(id)

	var phases []string
	for _, w := range r.Series {
		phases = append(phases, w.Start.Format("15:04 ")+string(w.Phase))
	}
	want := "14:45 scheduled, 15:00 shedding, 15:15 shedding, 15:30 shedding, 15:40 restoring"
	if got := strings.Join(phases, ", "); !strings.Contains(got, want) {
		t.Errorf("the windows are %s", got)
	}
	if !r.Final || r.OptOuts == 0 || r.Accepted+r.OptOuts != r.Called || len(r.Hottest) != 10 || len(r.NoEffect) > 0 || r.Baseline != nil {
		t.Errorf("the report is %+v", r)
	}
	_, savedKW := s.town.Truth(afternoon, 40*time.Minute)
	if *r.LowKW > savedKW || *r.HighKW < savedKW {
		t.Errorf("the truth is %.0f kW, and the interval %v to %v", savedKW, *r.LowKW, *r.HighKW)
	}
	_, savedKW = s.town.Truth(r.Rebound.PeakAt, 15*time.Minute)
	s.near("the rebound", r.Rebound.PeakKW, -savedKW, 0.25)
}

func TestEmergencyHoldsNobodyBackAndSoClaimsNoFigure(t *testing.T) {
	s := newStory(t, 200)
	id := s.create(ask(100, time.Hour, emergency))
	s.wait(20 * time.Minute)
	s.wantSaving(100)
	if r := s.report(id); r.Control != 0 || r.DeliveredKW != nil || !strings.Contains(r.Notes[0], "no control group") {
		t.Errorf("the report is %+v", r)
	}
}

func TestBaselineUsesLikeDaysAndNoEventDay(t *testing.T) {
	s := newStoryWithPast(t, 12, 13, 0) // nine weekdays
	for range 2 {                       // Monday's event keeps Monday out of Tuesday's baseline
		began := s.town.Now
		id := s.create(ask(100, time.Hour, emergency))
		s.wait(time.Hour)
		b := s.report(id).Baseline
		if b == nil || b.Days != 9 {
			t.Fatalf("the baseline is %+v", b)
		}
		_, savedKW := s.town.Truth(began, time.Hour)
		s.near("the reduction by the baseline", b.DeliveredKW, savedKW, 0.1)
		s.wait(23 * time.Hour)
	}
}

func TestBaselineFollowsADayFarHotterThanThoseBefore(t *testing.T) {
	s := newStoryWithPast(t, 12, 7, -6)
	id := s.create(ask(100, time.Hour))
	s.wait(time.Hour)
	_, savedKW := s.town.Truth(afternoon, time.Hour)
	b := s.report(id).Baseline
	if b == nil || b.Adjustment < 1.5 || *b.LowKW > savedKW || *b.HighKW < savedKW {
		t.Fatalf("the truth is %.1f kW, and the baseline %+v", savedKW, b)
	}
	s.near("the reduction by the baseline", b.DeliveredKW, savedKW, 0.1)
}

func TestEmergencyThatTakesOverARestoringEventsHomesIsNotTakenForItsRebound(t *testing.T) {
	s := newStory(t, 200)
	id := s.create(ask(100, 30*time.Minute))
	s.wait(45 * time.Minute)
	s.create(ask(1000, time.Hour, emergency))
	s.wait(26 * time.Minute)
	r := s.report(id)
	if last := r.Series[len(r.Series)-1]; last.DeliveredKW != nil || r.Rebound.PeakKW < 20 || !noted(r.Notes, "took over") {
		t.Errorf("the last window is %+v, the rebound %+v, and the notes %q", last, r.Rebound, r.Notes)
	}
}
