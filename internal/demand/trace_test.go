package demand

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

func TestReadingsAreWeightedByTime(t *testing.T) {
	minute := func(n time.Duration) time.Time { return time.Unix(0, 0).Add(n * time.Minute) }
	unit := trace{&fleet.Device{Profile: fleet.Profile{RatedKW: 4}}, []fleet.Reading{
		{Time: minute(-5), Fields: `"state":"Cooling"`},
		{Time: minute(5), Fields: `"temperature":24`},
		{Time: minute(10), Fields: `"state":"idle"`},
		{Time: minute(11), Fields: `"power_kw":0`},
		{Time: minute(12), Fields: `"power_kw":1e300`},
	}}
	if kw, known := unit.load(span{minute(0), minute(40)}); !known || math.Abs(kw-1) > 1e-9 {
		t.Errorf("ten minutes at 4 kW in forty give %v kW, known %v", kw, known)
	}
	if _, known := unit.load(span{minute(80), minute(95)}); known {
		t.Error("a reading stands for more than 75 minutes")
	}
}

func TestIntervalCoversTheTruthNineteenTimesInTwenty(t *testing.T) {
	const trials = 2000
	random, covered := rand.New(rand.NewPCG(1, 2)), 0
	for range trials {
		var tr trial
		for i := range 90 {
			group, usualKW := &tr.callable, 1+3*random.Float64()
			if i < minControl {
				group = &tr.control
			}
			group.add(usualKW, 0.2+1.1*usualKW+0.5*random.NormFloat64())
		}
		if kw, halfWidth, _ := tr.counterfactual(); math.Abs(kw-tr.callable.y) <= halfWidth {
			covered++
		}
	}
	if share := float64(covered) / trials; share < 0.935 || share > 0.965 {
		t.Errorf("the interval covers the truth in %.3f of trials", share)
	}
}

func TestThinDataGivesNoFigure(t *testing.T) {
	var tr trial
	for range minMeasured - 1 {
		tr.control.add(1, 1)
		tr.callable.add(1, 1)
	}
	if _, _, known := tr.counterfactual(); known || tr.covers(2*minMeasured) {
		t.Errorf("a figure is given from %v control devices, or from half of the callable ones", tr.control.n)
	}
}

func TestUnratedUnitsOnStandbyGiveASoundPlan(t *testing.T) {
	now := time.Now()
	e := &fleet.Event{PlannedAt: now, EventTerms: fleet.EventTerms{ReduceKW: 5, CeilingC: 29, StartsAt: now, EndsAt: now.Add(time.Hour)}}
	standby, _ := habitOf(e, trace{&fleet.Device{}, []fleet.Reading{{Time: now.Add(-time.Minute), Fields: `"power_kw":0.01`}}})
	if p := planFor(e, &pool{eligible: []fleet.DeviceNumber{0, 1}, typical: standby}); p.first != 2 || p.dutyPercent > 100 {
		t.Errorf("the plan is %+v", p)
	}
}
