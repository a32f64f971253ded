package demo

import (
	"fmt"
	"math"
)

// kwPerHouse is about a quarter of what a house draws in the heat wave.
const kwPerHouse = 0.7

// readyEvent suggests an event that the town can meet. It is not created unasked,
// as it would blur what the other suggestions show.
func readyEvent(config Config) string {
	return fmt.Sprintf(`Or ask for kilowatts, and see them proved against a control group:

  %[1]s events create "Afternoon peak" --all --reduce-kw %[2]v --for 30m --restore 5m
  %[1]s events report
`, config.Program, math.Ceil(kwPerHouse*float64(config.Devices)))
}
