package sim_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	sim "github.com/kingfleet/kingfleet/firmware-sim"
)

const epwHeader = "LOCATION,Nowhere,,,made up,0,30,-97,-6,200\nCOMMENTS 1,for tests; a 5\" gauge\nDATA PERIODS,1,1,Data,Monday, 1/ 1,12/31\n"

// epwRows returns days of 2018 on which the temperature is the day of the month plus half the hour.
func epwRows(month time.Month, day, days int) string {
	var rows strings.Builder
	for i := range days {
		date := time.Date(2018, month, day+i, 0, 0, 0, 0, time.UTC)
		for hour := 1; hour <= 24; hour++ {
			fmt.Fprintf(&rows, "2018,%d,%d,%d,60,?9,%.1f,10,50\n", date.Month(), date.Day(), hour, float64(date.Day())+float64(hour)/2)
		}
	}
	return rows.String()
}

func checkWeather(t *testing.T, file string, want map[string]float64) {
	t.Helper()
	w, err := sim.ReadEPW(strings.NewReader(file))
	if err != nil {
		t.Fatal(err)
	}
	for when, celsius := range want {
		at, err := time.Parse(time.RFC3339, when)
		if got := w.At(at); err != nil || math.Abs(got-celsius) > 1e-6 {
			t.Errorf("at %s: got %v (%v), want %v", when, got, err, celsius)
		}
	}
}

func TestEPWYearServesEveryDateOfAnyYear(t *testing.T) {
	checkWeather(t, epwHeader+epwRows(1, 1, 365), map[string]float64{
		"2018-07-23T16:00:00Z":      31,
		"2031-07-23T16:30:00-05:00": 31.25,
		"2024-02-29T02:00:00Z":      29,
		"2024-03-01T02:00:00Z":      2,
		"2019-01-01T00:00:00Z":      43,
		"2019-01-01T00:30:00Z":      22.25,
	})
}

func TestEPWForPartOfAYearRepeats(t *testing.T) {
	checkWeather(t, epwRows(7, 23, 2), map[string]float64{"2018-07-25T04:00:00Z": 25, "2018-07-22T04:00:00Z": 26})
	checkWeather(t, epwRows(12, 31, 2), map[string]float64{"2018-12-31T04:00:00Z": 33, "2019-01-01T04:00:00Z": 3})
}

func TestEPWReadsTheSameHoweverItWasSaved(t *testing.T) {
	clean := epwHeader + epwRows(7, 23, 1)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, file := range map[string]string{
		"no header, and a byte-order mark": "\ufeff" + epwRows(7, 23, 1),
		"title and empty rows":             "My weather\n\n" + strings.ReplaceAll(clean, "\n", "\r\n,,,\r\n"),
		"semicolons and decimal commas":    strings.NewReplacer(",", ";", ".", ",").Replace(clean),
		"carriage returns":                 strings.ReplaceAll(clean, "\n", "\r"),
		"tabs":                             strings.ReplaceAll(clean, ",", "\t"),
		"spaces":                           strings.ReplaceAll(clean, ",", " , "),
		"UTF-16":                           utf16,
	} {
		t.Run(name, func(t *testing.T) {
			checkWeather(t, file, map[string]float64{"2018-07-23T01:00:00Z": 23.5, "2018-07-23T16:00:00Z": 31})
		})
	}
}

func TestBadEPWIsRefusedWithItsLineAndCause(t *testing.T) {
	const first = "2018,7,23,1,60,?9,25\n"
	for file, want := range map[string]string{
		epwHeader:                          "no hourly rows",
		first + "2018,7,23,2,60,?9,99.9\n": `line 2: the temperature is "99.9"`,
		first + "2018,7,23,2,60,?9,NaN\n":  `line 2: the temperature is "NaN"`,
		first + "2018,7,23,3,60,?9,25\n":   "line 2: the row is for July 23 03:00, but July 23 02:00 should come next",
		first + "2018,7,23,2\n":            "line 2: the row ends at field 4",
		"2018,23,7,1,60,?9,25\n":           `line 1: month "23" and day "7" are not a date`,
		"2018,7,23,0,60,?9,25\n":           `line 1: the hour is "0"`,
		strings.Repeat("x", 17<<20):        "over 16 MiB",
		epwRows(1, 1, 366):                 "line 8761: the file goes on past a year",
	} {
		if _, err := sim.ReadEPW(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
