package cron

import (
	"cmp"
	"fmt"
	"time"
)

// Dates limits a schedule to certain days in its zone. Each date is written as 2027-07-04.
type Dates struct {
	First, Last string // both are included; empty means no limit
	Excluded    []string
}

// Within returns the schedule limited to dates, in place of any earlier limits.
func (s Schedule) Within(dates Dates) (Schedule, error) {
	first, firstErr := parseDate("first", cmp.Or(dates.First, "0001-01-01"))
	last, lastErr := parseDate("last", cmp.Or(dates.Last, "9999-12-31"))
	if err := cmp.Or(firstErr, lastErr); err != nil {
		return Schedule{}, err
	}
	if last.Before(first) {
		return Schedule{}, fmt.Errorf("last date %s is before first date %s; put the earlier one first", dates.Last, dates.First)
	}
	s.dates = dateLimits{first: first, end: last.Add(day), excluded: map[int64]bool{}}
	for _, text := range dates.Excluded {
		date, err := parseDate("excluded", text)
		if err != nil {
			return Schedule{}, err
		}
		s.dates.excluded[date.Unix()] = true
	}
	return s, nil
}

func parseDate(role, text string) (time.Time, error) {
	date, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return time.Time{}, fmt.Errorf("%s date %.64q is not a date; write year, month and day, as in 2027-07-04", role, text)
	}
	return date, nil
}

// dateLimits holds dates as wall times at midnight. The zero value allows every date.
type dateLimits struct {
	first, end time.Time // end is the day after the last
	excluded   map[int64]bool
}

// earliest returns the first allowed date on or after date.
func (l dateLimits) earliest(date time.Time) (time.Time, bool) {
	date = later(date, l.first)
	for l.excluded[date.Unix()] {
		date = date.Add(day)
	}
	return date, l.end.IsZero() || date.Before(l.end)
}
