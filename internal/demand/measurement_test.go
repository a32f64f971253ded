package demand_test

import (
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

func (s *story) measure(from time.Time, length time.Duration) fleet.Measurement {
	return must(s.town.Measure(s.Context(), fleet.MeasurementRequest{Target: fleet.Target{All: true}, StartsAt: from, EndsAt: from.Add(length)}))
}

func TestMeasurementFindsWhatABroadcastGaveOnAHotterDay(t *testing.T) {
	s := newStoryWithPast(t, 20, 9, -4)
	s.shed(20, time.Hour, func(r *fleet.CommandRequest) { r.Priority = fleet.Emergency })
	s.wait(time.Hour)
	loadKW, savedKW := s.town.Truth(afternoon, time.Hour)
	m := s.measure(afternoon, time.Hour)
	if m.DeliveredKW == nil || *m.LowKW > savedKW || *m.HighKW < savedKW || m.Measured != 20 {
		t.Fatalf("the truth is %.1f kW, and the measurement %+v", savedKW, m)
	}
	s.near("the load", *m.ActualKW, loadKW, 0.01)
	s.near("the reduction", *m.DeliveredKW, savedKW, 0.1)

	// The second half begins under the shed, so its baseline must start from before that.
	_, savedKW = s.town.Truth(afternoon.Add(30*time.Minute), 30*time.Minute)
	s.near("the second half's reduction", *s.measure(afternoon.Add(30*time.Minute), 30*time.Minute).DeliveredKW, savedKW, 0.15)

	for _, at := range []time.Time{afternoon.Add(-time.Minute), afternoon.Add(time.Minute), afternoon.AddDate(0, 0, -3)} {
		s.town.ReportPower(7, at, 900)
	}
	wild := s.measure(afternoon, time.Hour)
	s.near("the reduction with wild readings", *wild.DeliveredKW, *m.DeliveredKW, houseKW / *m.DeliveredKW)
	if !noted(wild.Notes, "device 7") {
		t.Errorf("the notes are %q", wild.Notes)
	}
}

func TestMeasurementGivesNoFigureThatItsReadingsCannotBear(t *testing.T) {
	s := newStoryWithPast(t, 3, 4, 0) // two weekdays
	if m := s.measure(afternoon.Add(-time.Hour), time.Hour); m.ActualKW == nil || m.BaselineKW != nil || m.DeliveredKW != nil || !noted(m.Notes, "and has 2") {
		t.Errorf("with too few days, the measurement is %+v", m)
	}
	if m := s.measure(afternoon.AddDate(0, -1, 0), time.Hour); m.ActualKW != nil || !noted(m.Notes, "no figure") {
		t.Errorf("with no readings, the measurement is %+v", m)
	}
}
