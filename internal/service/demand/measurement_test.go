package demand_test

import (
	"errors"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/event"
	"github.com/kingfleet/kingfleet/internal/service/demand/internal/town"
)

func (s *story) measure(from time.Time, length time.Duration) event.Measurement {
	return must(s.town.Measure(s.Context(), town.Operator, event.MeasurementRequest{Target: fleet.Target{All: true}, StartsAt: from, EndsAt: from.Add(length)}))
}

func TestMeasurementFindsWhatABroadcastGaveOnAHotterDay(t *testing.T) {
	s := newStoryWithPast(t, 20, 9, -4)
	s.shed(20, time.Hour, func(r *command.Request) { r.Priority = command.Emergency })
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

func TestSampledDeviceDoesNotSpeakForOthersWithAWildLoad(t *testing.T) {
	t.Parallel()
	const houses, usualKW, wildKW = 15000, 2, 14
	s := &story{t, must(town.New(t.Context(), town.Config{Dir: t.TempDir(), Houses: houses, Seed: 1, Start: afternoon.Add(time.Hour), Limits: limits}))}
	t.Cleanup(func() { s.town.Store.Close() })
	for _, back := range []int{-7, -6, -5, -4, -3, 0} {
		for device := range fleet.DeviceNumber(houses) {
			for hour := range time.Duration(3) {
				s.town.ReportPower(device, afternoon.AddDate(0, 0, back).Add((hour-2)*time.Hour), usualKW)
			}
		}
	}

	// Devices are sampled in runs of 16, so this looks for one that is read.
	device, m := fleet.DeviceNumber(0), s.measure(afternoon, time.Hour)
	for *m.ActualKW == houses*usualKW && device < 500 {
		device += 16
		s.town.ReportPower(device, afternoon, wildKW)
		m = s.measure(afternoon, time.Hour)
	}
	s.near("the reduction with one wild load in the window", *m.DeliveredKW, usualKW-wildKW, 0.01)

	for _, before := range []time.Duration{2 * time.Hour, time.Hour} {
		s.town.ReportPower(device, afternoon.Add(-before), wildKW)
	}
	s.near("the baseline's rise with one wild load before it", *s.measure(afternoon, time.Hour).BaselineKW-houses*usualKW, wildKW-usualKW, 0.01)
}

func TestMeasurementGivesNoFigureThatItsReadingsCannotBear(t *testing.T) {
	s := newStoryWithPast(t, 3, 4, 0) // two weekdays
	if m := s.measure(afternoon.Add(-time.Hour), time.Hour); m.ActualKW == nil || m.BaselineKW != nil || m.DeliveredKW != nil || !noted(m.Notes, "and has 2") {
		t.Errorf("with too few days, the measurement is %+v", m)
	}
	if m := s.measure(afternoon.AddDate(0, -1, 0), time.Hour); m.ActualKW != nil || !noted(m.Notes, "no figure") {
		t.Errorf("with no readings, the measurement is %+v", m)
	}
	mistyped := event.MeasurementRequest{Target: fleet.Target{Feeder: new("nope")}, StartsAt: afternoon.Add(-time.Hour), EndsAt: afternoon}
	if _, err := s.town.Measure(t.Context(), town.Operator, mistyped); !errors.Is(err, fleet.ErrInvalid) {
		t.Errorf("a target that matches no device gives %v", err)
	}
}

func TestShedIsMeasuredOnlyWhereAndWhileItHeld(t *testing.T) {
	s := newStory(t, 10, with(map[town.Quirk]float64{town.Declining: 0.2, town.Exempt: 0.1}))
	shed := s.shed(0, time.Hour)
	request := event.MeasurementRequest{Command: shed.ID}
	if _, err := s.town.Measure(t.Context(), town.Operator, request); !errors.Is(err, fleet.ErrConflict) {
		t.Errorf("before any device has it, measuring gives %v", err)
	}
	s.wait(20 * time.Minute)
	must(s.town.Store.CancelCommand(t.Context(), shed.ID, shed.SentBy, s.town.Now))
	s.wait(time.Hour)
	if m := must(s.town.Measure(t.Context(), town.Operator, request)); m.Devices != 7 || !m.StartsAt.Equal(afternoon) || !m.EndsAt.Equal(afternoon.Add(20*time.Minute)) {
		t.Errorf("the measurement is %+v", m)
	}
}
