package sim

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Columns of an EPW data row.
const (
	epwYear = iota
	epwMonth
	epwDay
	epwHour    // 1 to 24: the row holds the temperature at the end of that hour
	epwDryBulb = 6
)

const maxEPWSize = 16 << 20 // a year takes about 2 MiB

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// leapDay is the hour of the year of the first row for February 29.
const leapDay = (31+28)*24 + 1

// ReadEPW reads the dry-bulb temperatures of an hourly EnergyPlus weather file,
// for a year or a part of one. Its times are local standard time.
func ReadEPW(r io.Reader) (Weather, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxEPWSize+1))
	if err != nil {
		return Weather{}, err
	}
	if len(text) > maxEPWSize {
		return Weather{}, fmt.Errorf("the file is over %d MiB; give an hourly EPW file of one year at most", maxEPWSize>>20)
	}
	var w Weather
	for i, line := range strings.Split(lineEnds.Replace(string(text)), "\n") {
		row := splitEPW(line)
		if strings.Join(row, "") == "" {
			continue
		}
		if _, err := strconv.Atoi(row[epwYear]); err != nil && len(w.hourly) == 0 {
			continue // a header line
		}
		if err := w.addRow(row); err != nil {
			return Weather{}, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	if len(w.hourly) == 0 {
		return Weather{}, errors.New("found no hourly rows; give an EnergyPlus weather (.epw) file, unzipped")
	}
	return w, nil
}

// splitEPW splits a line at its first kind of separator. The format has commas,
// but a spreadsheet may have saved it with others.
func splitEPW(line string) []string {
	fields := csv.NewReader(strings.NewReader(line))
	fields.LazyQuotes = true
	if i := strings.IndexAny(line, ",;\t|"); i >= 0 {
		fields.Comma = rune(line[i])
	}
	row, _ := fields.Read() // with lazy quotes, only an empty line fails
	for i := range row {
		row[i] = strings.Trim(strings.TrimSpace(row[i]), `"`)
	}
	return row
}

func (w *Weather) addRow(row []string) error {
	hour, celsius, err := parseEPWRow(row)
	if err != nil {
		return err
	}
	n := len(w.hourly)
	if n == 0 {
		w.first = hour
	}
	expected := (w.first+n-1)%hoursPerYear + 1
	switch {
	case expected == leapDay && hour == leapDay+24: // a common year: February 28 stands in
		for range 24 {
			w.hourly = append(w.hourly, w.hourly[max(0, len(w.hourly)-24)])
		}
	case hour != expected:
		return fmt.Errorf("the row is for %s, but %s should come next; give one row an hour, in order", spellHour(hour), spellHour(expected))
	}
	if len(w.hourly) >= hoursPerYear {
		return errors.New("the file goes on past a year; give one year at most")
	}
	w.hourly = append(w.hourly, celsius)
	return nil
}

func parseEPWRow(row []string) (hourOfRow int, celsius float64, err error) {
	if len(row) <= epwDryBulb {
		return 0, 0, fmt.Errorf("the row ends at field %d; an EPW row has the date in fields 1 to 4 and the temperature in field 7", len(row))
	}
	day, err := time.Parse("2006 1 2", fmt.Sprint(calendarYear, " ", row[epwMonth], " ", row[epwDay]))
	if err != nil {
		return 0, 0, fmt.Errorf("month %q and day %q are not a date; give them as numbers in fields 2 and 3", row[epwMonth], row[epwDay])
	}
	hour, err := strconv.Atoi(row[epwHour])
	if err != nil || hour < 1 || hour > 24 {
		return 0, 0, fmt.Errorf("the hour is %q; give 1 to 24 in field 4", row[epwHour])
	}
	celsius, err = strconv.ParseFloat(strings.NewReplacer(",", ".", "−", "-").Replace(row[epwDryBulb]), 64)
	if err != nil || checkRange("", celsius, -70, 70) != nil {
		return 0, 0, fmt.Errorf("the temperature is %q; give -70 to 70 °C in field 7 (99.9 marks a missing value, which must be filled in)", row[epwDryBulb])
	}
	return int(hourOfYear(day)) + hour, celsius, nil
}

// LoadWeather reads an EPW file, or gives the built-in heat wave if path is empty.
func LoadWeather(path string) (Weather, error) {
	if path == "" {
		return HeatWave(), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return Weather{}, err
	}
	defer file.Close()
	weather, err := ReadEPW(file)
	if err != nil {
		return Weather{}, fmt.Errorf("%s: %w", path, err)
	}
	return weather, nil
}
