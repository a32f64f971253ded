package cron

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// A dayRule reports whether a schedule runs on the date of a wall time.
type dayRule func(wall time.Time) bool

var (
	daysBeforeLastField = field{name: "number after L-", max: 30}
	occurrenceField     = field{name: "number after #", min: 1, max: 5}
)

// parseDayOfMonth reads a list, or one of L, L-n, nW, LW and L-nW.
func parseDayOfMonth(text string) (dayRule, error) {
	if !strings.HasPrefix(text, "L") && !strings.Contains(text, ",L") && !strings.Contains(text, "W") {
		days, err := dayField.set(text)
		return func(wall time.Time) bool { return days.has(wall.Day()) }, err
	}
	if strings.ContainsAny(text, ",/") {
		return nil, fmt.Errorf("day of month %s has L or W in a list or step; use it alone, with a job for each day", text)
	}

	text, onWeekday := strings.CutSuffix(text, "W")
	if text == "L" {
		text = "L-0"
	}
	number, fromEnd := strings.CutPrefix(text, "L-")
	numbers := dayField
	if fromEnd {
		numbers = daysBeforeLastField
	}
	n, err := numbers.value(number)
	return func(wall time.Time) bool {
		target, last := n, lastDay(wall)
		if fromEnd {
			target = last - n
		}
		if target < 1 || target > last {
			return false
		}
		if onWeekday {
			target = nearestWeekday(wall.AddDate(0, 0, target-wall.Day()))
		}
		return wall.Day() == target
	}, err
}

// nearestWeekday returns the day from Monday to Friday that is closest to date within its month.
func nearestWeekday(date time.Time) int {
	switch n, weekday := date.Day(), date.Weekday(); {
	case weekday == time.Saturday && n == 1:
		return n + 2
	case weekday == time.Saturday:
		return n - 1
	case weekday == time.Sunday && n == lastDay(date):
		return n - 2
	case weekday == time.Sunday:
		return n + 1
	default:
		return n
	}
}

// parseDayOfWeek reads a list, or one of L, dL and d#n.
func parseDayOfWeek(text string) (dayRule, error) {
	if text == "L" {
		text = "SAT" // the last day of the week
	}
	if strings.ContainsAny(text, "L#") && strings.ContainsAny(text, ",/-") {
		return nil, fmt.Errorf("day of week %s has L or # in a list, range or step; use it alone, with a job for each day", text)
	}
	if name, ok := strings.CutSuffix(text, "L"); ok {
		weekday, err := weekdayField.value(name)
		return func(wall time.Time) bool {
			return quartzWeekday(wall) == weekday && wall.Day()+7 > lastDay(wall)
		}, err
	}
	if name, number, ok := strings.Cut(text, "#"); ok {
		weekday, nameErr := weekdayField.value(name)
		n, numberErr := occurrenceField.value(number)
		return func(wall time.Time) bool {
			return quartzWeekday(wall) == weekday && (wall.Day()+6)/7 == n
		}, cmp.Or(nameErr, numberErr)
	}
	weekdays, err := weekdayField.set(text)
	return func(wall time.Time) bool { return weekdays.has(quartzWeekday(wall)) }, err
}

func quartzWeekday(wall time.Time) int { return int(wall.Weekday()) + 1 }

func lastDay(wall time.Time) int {
	return time.Date(wall.Year(), wall.Month()+1, 0, 0, 0, 0, 0, time.UTC).Day()
}
