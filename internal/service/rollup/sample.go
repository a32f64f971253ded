package rollup

import "github.com/kingfleet/kingfleet/internal/fleet/reading"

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
type sample [quantityCount]reading.Quantity

func known(value float64) reading.Quantity { return reading.Quantity{Value: value, Known: true} }

func sampleOf(usable reading.Sample) sample {
	return sample{presence: known(1), temperature: usable.Temperature, humidity: usable.Humidity, cooling: usable.Working, powerKW: usable.PowerKW}
}

// tally counts the device once.
func (s *sample) tally(readings int64) reading.Tally {
	measure := func(quantity int) reading.Measure {
		if q := s[quantity]; q.Known {
			return reading.Measure{Count: 1, Sum: q.Value, Min: q.Value, Max: q.Value}
		}
		return reading.Measure{}
	}
	return reading.Tally{
		Devices: 1, Readings: readings,
		Temperature: measure(temperature), Humidity: measure(humidity),
		Cooling: measure(cooling), PowerKW: measure(powerKW),
	}
}
