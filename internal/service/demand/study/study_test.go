package main

import (
	"math"
	"strings"
	"testing"
)

func TestSmallTownMeetsTheStudysTargets(t *testing.T) {
	o, err := trial{houses: 600, seed: 1, restore: restore, askedShare: askedShare}.run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var total tally
	total.add(&o)
	var figures strings.Builder
	total.print(&figures)
	t.Log("\n", figures.String())

	for target, met := range map[string]bool{
		"the first window within 25% of the request":   math.Abs(total.firstErrors[0]) < 0.25,
		"every later window within 10% of the request": total.windows == 7 && total.onTarget == 7,
		"energy within 10% of the truth":               total.energyError < 0.1,
		"the interval covers the truth":                total.covered == 1,
		"half-width under 10%":                         total.halfWidth < 0.1,
		"90% of faulty units listed":                   total.faultyCalled > 0 && 10*total.faultyListed >= 9*total.faultyCalled,
		"under 1% of sound units listed":               100*total.soundListed < total.soundCalled,
		"no exempt unit shed":                          total.exemptShed == 0,
		"no home above the ceiling":                    total.highestC <= 29.1,
	} {
		if !met {
			t.Error("missed:", target)
		}
	}
}

func TestRestoreHalvesTheRebound(t *testing.T) {
	t.Parallel()
	spreadKW, atOnceKW, err := rebounds(t.Context(), trial{houses: 300, seed: 1, restore: restore, askedShare: askedShare})
	if err != nil || spreadKW <= 0 || spreadKW >= atOnceKW/2 {
		t.Errorf("the rebound is %.0f kW, against %.0f kW with no restore; error %v", spreadKW, atOnceKW, err)
	}
}
