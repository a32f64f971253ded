package sim_test

import (
	"strings"
	"testing"
	"time"

	sim "github.com/kingfleet/kingfleet/firmware-sim"
)

func FuzzWeatherFileGivesEarthlyTemperatures(f *testing.F) {
	f.Add(epwHeader+"2018,2,28,24,0,?,11.5\n2018,3,1,1,0,?,12\n", uint32(1_900_000_000))
	f.Add("2018;12;31;24;0;?;\"-3,5\"\r2019;1;1;1;0;?;0\r", uint32(0))
	f.Fuzz(func(t *testing.T, file string, seconds uint32) {
		weather, err := sim.ReadEPW(strings.NewReader(file))
		if err != nil {
			return
		}
		const rounding = 1e-9
		if celsius := weather.At(time.Unix(int64(seconds), 0).UTC()); !(celsius >= -70-rounding && celsius <= 70+rounding) {
			t.Errorf("it is %v °C", celsius)
		}
	})
}
