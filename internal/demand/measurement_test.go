package demand_test

import (
	"errors"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/demand/internal/town"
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

func TestShedIsMeasuredOnlyWhereAndWhileItHeld(t *testing.T) {
	s := newStory(t, 10, with(map[town.Quirk]float64{town.Declining: 0.2, town.Exempt: 0.1}))
	shed := s.shed(0, time.Hour)
	request := fleet.MeasurementRequest{Command: shed.ID}
	if _, err := s.town.Measure(t.Context(), request); !errors.Is(err, fleet.ErrConflict) {
		t.Errorf("before any device has it, measuring gives %v", err)
	}
	s.wait(20 * time.Minute)
	must(s.town.Store.CancelCommand(t.Context(), shed.ID, s.town.Now))
	s.wait(time.Hour)
	if m := must(s.town.Measure(t.Context(), request)); m.Devices != 7 || !m.StartsAt.Equal(afternoon) || !m.EndsAt.Equal(afternoon.Add(20*time.Minute)) {
		t.Errorf("the measurement is %+v", m)
	}
}
