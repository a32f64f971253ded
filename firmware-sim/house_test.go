package sim_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	sim "github.com/kingfleet/kingfleet/firmware-sim"
)

var afternoon = time.Date(2018, time.July, 23, 16, 0, 0, 0, time.UTC)

func houses(n int) []sim.House {
	all := make([]sim.House, n)
	for i := range all {
		all[i] = sim.NewHouse(1, fmt.Sprint("ac-", i), sim.HeatWave(), afternoon)
	}
	return all
}

func beginShed(t *testing.T, h *sim.House, s sim.Shed) {
	t.Helper()
	if err := h.BeginShed(s); err != nil {
		t.Fatal(err)
	}
}

func TestHouseDependsOnSeedAndIDAlone(t *testing.T) {
	house := func(seed uint64, id string) sim.House { return sim.NewHouse(seed, id, sim.HeatWave(), afternoon) }
	first := house(1, "a")
	if house(1, "a") != first || house(2, "a") == first || house(1, "b") == first {
		t.Error("want one house for each seed and id")
	}
}

func TestFleetStartsInSteadyState(t *testing.T) {
	var firstKW, hourKWh float64
	for _, h := range houses(1000) {
		firstKW += h.Reading().PowerKW
		hourKWh += h.Step(time.Hour, 38)
	}
	// (38 °C - 23.5 °C) / (2 °C/kW) / COP 2.5 is 2.9 kW a house.
	if math.Abs(hourKWh-2900) > 100 || math.Abs(firstKW-hourKWh) > 200 {
		t.Errorf("load is %.0f kW at first and %.0f kW over an hour; want about 2900 for both", firstKW, hourKWh)
	}
}

func TestCompressorRunsAboutNineMinutesAndRestsAtLeastThree(t *testing.T) {
	const step = 10 * time.Second
	var runs []time.Duration
	for _, h := range houses(50) {
		state, since := h.Reading().State, time.Time{}
		for now := afternoon; now.Before(afternoon.Add(24 * time.Hour)); now = now.Add(step) {
			h.Step(step, sim.HeatWave().At(now))
			if h.Reading().State == state {
				continue
			}
			if !since.IsZero() && state == sim.StateCooling {
				runs = append(runs, now.Sub(since))
			}
			state, since = h.Reading().State, now
		}

		beginShed(t, &h, sim.Shed{OffsetC: 5})
		h.EndShed()
		if err := h.SetTarget(16); err != nil {
			t.Fatal(err)
		}
		if state == sim.StateCooling {
			if h.Step(3*time.Minute-step, 38) > 0 || h.Step(2*step, 38) == 0 {
				t.Error("a stopped compressor must start again after three minutes, and no sooner")
			}
		}
	}
	slices.Sort(runs)
	if median := runs[len(runs)/2]; median < 8*time.Minute || median > 10*time.Minute {
		t.Errorf("median run is %v", median)
	}
}

func TestShedHoldsItsTemperatureUpToTheCeiling(t *testing.T) {
	for name, c := range map[string]struct {
		shed sim.Shed
		want func(setPoint float64) float64
	}{
		"target":                  {sim.Shed{TargetC: 27}, func(float64) float64 { return 27 }},
		"offset":                  {sim.Shed{OffsetC: 2}, func(c float64) float64 { return c + 2 }},
		"target past the ceiling": {sim.Shed{TargetC: 31, CeilingC: 28}, func(float64) float64 { return 27.7 }},
		"no duty":                 {sim.Shed{DutyPercent: new(0.0)}, func(float64) float64 { return 31.7 }},
	} {
		for _, h := range houses(20) {
			beginShed(t, &h, c.shed)
			h.Step(8*time.Hour, 38)
			if r := h.Reading(); math.Abs(r.Temperature-c.want(r.TargetC)) > 0.45 {
				t.Errorf("%s: the house is at %v °C, want about %v", name, r.Temperature, c.want(r.TargetC))
			}
		}
	}
}

func TestDutyIsTheMostTimeOn(t *testing.T) {
	for _, h := range houses(20) {
		beginShed(t, &h, sim.Shed{DutyPercent: new(30.0)})
		if duty := h.Step(time.Hour, 38) / h.RatedKW(); duty > 0.305 || duty < 0.2 {
			t.Errorf("the unit ran %.1f%% of the time, want 30%% at most", 100*duty)
		}
	}
}

func TestShedNeverAddsCooling(t *testing.T) {
	for _, s := range []sim.Shed{{TargetC: 16}, {TargetC: 27, CeilingC: 16}, {DutyPercent: new(100.0)}} {
		for _, free := range houses(10) {
			held := free
			beginShed(t, &held, s)
			if with, without := held.Step(2*time.Hour, 38), free.Step(2*time.Hour, 38); with != without {
				t.Errorf("%+v: drew %v kWh, and %v without it", s, with, without)
			}
			if err := held.SetMode(sim.ModeOff); err != nil || held.Step(12*time.Hour, 42) > 0 {
				t.Errorf("%+v: a unit that is off drew power (%v)", s, err)
			}
		}
	}
}

func BenchmarkHouseDay(b *testing.B) {
	h := houses(1)[0]
	for b.Loop() {
		h.Step(24*time.Hour, 38)
	}
}
