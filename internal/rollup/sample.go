package rollup

import (
	"math"
	"strconv"
	"strings"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// The quantities that are rolled up.
const (
	presence = iota // in every reading
	temperature
	humidity
	cooling
	powerKW
	quantityCount
)

// maxMagnitude keeps one broken sensor from making a sum infinite.
const maxMagnitude = 1e9

// A sample is what is known of each quantity of one device.
type sample [quantityCount]struct {
	value float64
	known bool
}

func (s *sample) set(quantity int, value float64) {
	s[quantity].value, s[quantity].known = value, true
}

func (s *sample) setNumber(quantity int, text string) {
	if value, err := strconv.ParseFloat(text, 64); err == nil && math.Abs(value) <= maxMagnitude {
		s.set(quantity, value)
	}
}

func sampleOf(fields fleet.Fields) (s sample) {
	s.set(presence, 1)
	for name, value := range fields.All() {
		switch {
		case name == "temperature":
			s.setNumber(temperature, value)
		case name == "humidity":
			s.setNumber(humidity, value)
		case name == "power_kw":
			s.setNumber(powerKW, value)
		case name == "state" && strings.EqualFold(value, `"cooling"`):
			s.set(cooling, 1)
		case name == "state" && value[0] == '"':
			s.set(cooling, 0)
		}
	}
	return s
}

// estimatePower takes a device that has no meter to draw its rated power while it cools.
func (s *sample) estimatePower(ratedKW float64) {
	if s[cooling].known && ratedKW > 0 {
		s.set(powerKW, s[cooling].value*ratedKW)
	}
}

// tally counts the device once.
func (s *sample) tally(readings int64) fleet.Tally {
	measure := func(quantity int) fleet.Measure {
		if q := s[quantity]; q.known {
			return fleet.Measure{Count: 1, Sum: q.value, Min: q.value, Max: q.value}
		}
		return fleet.Measure{}
	}
	return fleet.Tally{
		Devices: 1, Readings: readings,
		Temperature: measure(temperature), Humidity: measure(humidity),
		Cooling: measure(cooling), PowerKW: measure(powerKW),
	}
}
