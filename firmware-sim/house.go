package sim

import (
	"hash/fnv"
	"math"
	"math/rand/v2"
	"time"
)

const (
	cop        = 2.5 // kW of heat removed for each kW drawn
	fanKW      = 0.3
	minOffTime = 3 * time.Minute // protects the compressor
	designC    = 42              // every unit can hold its set point in this heat
	maxStep    = 10 * time.Second
	warmUp     = 3 * time.Hour

	// Indoor humidity drifts toward one of these, in percent.
	dryHumidity, dampHumidity = 40, 60
	humidityHours             = 1.5
)

// A State is what an air conditioner is doing.
type State string

// The states that a unit reports.
const (
	StateCooling State = "cooling"
	StateIdle    State = "idle"
	StateFan     State = "fan"
	StateOff     State = "off"
)

// A Reading is what a unit measures.
type Reading struct {
	Temperature float64 `json:"temperature"`
	Humidity    float64 `json:"humidity"`
	State       State   `json:"state"`
	PowerKW     float64 `json:"power_kw"`
	TargetC     float64 `json:"target_c"` // the resident's set point
	Mode        Mode    `json:"mode"`
	Shedding    bool    `json:"shedding"`
}

// A House is one thermal mass behind one resistance, with an air conditioner.
// It has no I/O, clock or hidden randomness: the same calls give the same
// result, and a copy goes its own way.
type House struct {
	resistance float64 // °C/kW
	capacity   float64 // kWh/°C
	ratedKW    float64
	deadBand   float64 // °C, from switching off to switching on

	targetC  float64
	mode     Mode
	shed     Shed
	shedding bool
	precoolC float64 // how far below the set point the unit aims

	indoorC   float64
	humidity  float64
	cooling   bool
	offFor    time.Duration // since the compressor stopped
	dutyClock time.Duration // how far into its duty period the unit is
}

// NewHouse returns the house that seed and id stand for, as it is at start
// after some hours of the given weather.
func NewHouse(seed uint64, id string, weather Weather, start time.Time) House {
	r := seeded(seed, id)
	between := func(low, high float64) float64 { return low + (high-low)*r.Float64() }
	h := House{
		resistance: between(1.7, 2.3),
		capacity:   between(1.6, 2.4),
		deadBand:   between(0.4, 0.6),
		targetC:    22 + float64(r.IntN(7))/2,
		mode:       ModeCool,
		humidity:   between(dryHumidity, dampHumidity),
		cooling:    r.IntN(2) == 0,
		offFor:     minOffTime,
		dutyClock:  time.Duration(r.Int64N(int64(dutyPeriod))),
	}
	neededKW := (designC - h.targetC) / h.resistance / cop
	h.ratedKW = math.Ceil(10*max(between(3.5, 5.6), neededKW)) / 10
	h.indoorC = h.targetC + h.deadBand*between(-0.5, 0.5)

	const stride = 5 * time.Minute
	for t := start.Add(-warmUp); t.Before(start); t = t.Add(stride) {
		h.Step(stride, weather.At(t.Add(stride/2)))
	}
	return h
}

func seeded(seed uint64, name string) *rand.Rand {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return rand.New(rand.NewPCG(seed, hash.Sum64()))
}

// RatedKW is what the unit draws while it cools.
func (h *House) RatedKW() float64 { return h.ratedKW }

// Step lets d pass at an outdoor temperature, and returns the energy drawn.
func (h *House) Step(d time.Duration, outdoorC float64) (kWh float64) {
	for ; d > 0; d -= maxStep {
		step := min(d, maxStep)
		hours := step.Hours()
		gainKW, humidity := (outdoorC-h.indoorC)/h.resistance, float64(dampHumidity)
		if h.cooling {
			gainKW, humidity = gainKW-h.ratedKW*cop, dryHumidity
		} else {
			h.offFor += step
		}
		h.indoorC += gainKW * hours / h.capacity
		h.humidity += (humidity - h.humidity) * hours / humidityHours
		h.dutyClock = (h.dutyClock + step) % dutyPeriod
		kWh += h.powerKW() * hours
		h.regulate()
	}
	return kWh
}

// Reading returns the present measurements, as finely as sensors give them.
func (h *House) Reading() Reading {
	return Reading{
		Temperature: math.Round(10*h.indoorC) / 10,
		Humidity:    math.Round(h.humidity),
		State:       h.state(),
		PowerKW:     h.powerKW(),
		TargetC:     h.targetC,
		Mode:        h.mode,
		Shedding:    h.shedding,
	}
}

func (h *House) state() State {
	switch {
	case h.cooling:
		return StateCooling
	case h.mode == ModeCool:
		return StateIdle
	case h.mode == ModeFan:
		return StateFan
	}
	return StateOff
}

func (h *House) powerKW() float64 {
	switch {
	case h.cooling:
		return h.ratedKW
	case h.mode == ModeFan:
		return fanKW
	}
	return 0
}
