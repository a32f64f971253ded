package rollup

import "github.com/kingfleet/kingfleet/internal/fleet"

// The quantities that are rolled up.
const (
	presence = iota // in every reading
	temperature
	humidity
	cooling
	powerKW
	quantityCount
)

// A sample is what is known of each quantity of one device.
type sample [quantityCount]fleet.Quantity

func known(value float64) fleet.Quantity { return fleet.Quantity{Value: value, Known: true} }

func sampleOf(usable fleet.Sample) sample {
	return sample{presence: known(1), temperature: usable.Temperature, humidity: usable.Humidity, cooling: usable.Cooling, powerKW: usable.PowerKW}
}

// tally counts the device once.
func (s *sample) tally(readings int64) fleet.Tally {
	measure := func(quantity int) fleet.Measure {
		if q := s[quantity]; q.Known {
			return fleet.Measure{Count: 1, Sum: q.Value, Min: q.Value, Max: q.Value}
		}
		return fleet.Measure{}
	}
	return fleet.Tally{
		Devices: 1, Readings: readings,
		Temperature: measure(temperature), Humidity: measure(humidity),
		Cooling: measure(cooling), PowerKW: measure(powerKW),
	}
}
