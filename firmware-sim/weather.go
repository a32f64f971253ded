package sim

import (
	"fmt"
	"math"
	"time"
)

// Weather's calendar is a leap year, so that every date has a place in it.
const (
	calendarYear = 2000
	hoursPerYear = 366 * 24
)

// Weather is the outdoor temperature, hour by hour. The zero value is the
// built-in heat wave.
type Weather struct {
	first  int       // the hour of the year of hourly[0]
	hourly []float64 // °C
}

// HeatWave returns weather in which every day runs from 27 °C at 04:00 to 38 °C
// at 16:00.
func HeatWave() Weather { return Weather{} }

// At returns the temperature in °C at the date and time of day that t shows,
// whatever its year and zone. Weather for part of a year repeats.
func (w Weather) At(t time.Time) float64 {
	hour := hourOfYear(t)
	if len(w.hourly) == 0 {
		return 32.5 + 5.5*math.Cos(2*math.Pi*(hour-16)/24)
	}
	n := len(w.hourly)
	offset := w.offset(hour)
	if beyond := offset - float64(n); beyond > hoursPerYear-offset {
		offset -= hoursPerYear // nearer to the start than to the end
	}
	whole := math.Floor(offset)
	i := (int(whole)%n + n) % n
	return w.hourly[i] + (offset-whole)*(w.hourly[(i+1)%n]-w.hourly[i])
}

// offset returns how many hours after the first value an hour of the year comes.
func (w Weather) offset(hour float64) float64 {
	return math.Mod(hour-float64(w.first)+hoursPerYear, hoursPerYear)
}

func (w Weather) checkCovers(t time.Time) error {
	// The first value closes an hour, which counts as covered.
	if len(w.hourly) == 0 || w.offset(hourOfYear(t)+1) <= float64(len(w.hourly)) {
		return nil
	}
	return fmt.Errorf("the weather runs from %s to %s and has nothing for %s; start within it",
		spellHour(w.first-1), spellHour(w.first+len(w.hourly)-1), spellHour(int(hourOfYear(t))))
}

var newYear = time.Date(calendarYear, time.January, 1, 0, 0, 0, 0, time.UTC)

func hourOfYear(t time.Time) float64 {
	_, month, day := t.Date()
	hour, minute, second := t.Clock()
	return time.Date(calendarYear, month, day, hour, minute, second, 0, time.UTC).Sub(newYear).Hours()
}

func spellHour(hour int) string {
	return newYear.Add(time.Duration(hour) * time.Hour).Format("January 2 15:04")
}
