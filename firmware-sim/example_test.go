package sim_test

import (
	"fmt"
	"log"
	"time"

	sim "github.com/kingfleet/kingfleet/firmware-sim"
)

// A copy of a house is the same house, so a study can know what a shed saved.
func ExampleHouse() {
	weather, start := sim.HeatWave(), time.Date(2018, time.July, 23, 16, 0, 0, 0, time.UTC)
	var freeKWh, heldKWh [4]float64 // by half hour
	for i := range 1000 {
		free := sim.NewHouse(0, fmt.Sprint("ac-", i), weather, start)
		held := free
		if err := held.BeginShed(sim.Shed{TargetC: 27}); err != nil {
			log.Fatal(err)
		}
		for minute := range 120 {
			outdoorC := weather.At(start.Add(time.Duration(minute) * time.Minute))
			freeKWh[minute/30] += free.Step(time.Minute, outdoorC)
			heldKWh[minute/30] += held.Step(time.Minute, outdoorC)
		}
	}
	for i := range freeKWh {
		from := start.Add(time.Duration(i) * 30 * time.Minute)
		fmt.Printf("%s  %.1f MW with no shed, %.1f MW at 27 °C\n", from.Format("15:04"), freeKWh[i]/500, heldKWh[i]/500)
	}
	// Output:
	// 16:00  2.9 MW with no shed, 0.0 MW at 27 °C
	// 16:30  2.9 MW with no shed, 0.4 MW at 27 °C
	// 17:00  2.8 MW with no shed, 1.4 MW at 27 °C
	// 17:30  2.8 MW with no shed, 2.1 MW at 27 °C
}
