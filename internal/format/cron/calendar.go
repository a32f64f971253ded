package cron

import (
	"math/bits"
	"slices"
	"strings"
	"time"
)

// A set holds numbers from 0 to 63, one bit each.
type set uint64

func setOf(values []int) set {
	var s set
	for _, v := range values {
		s |= 1 << v
	}
	return s
}

func (s set) has(v int) bool { return s&(1<<v) != 0 }

// atLeast returns the smallest member that is v or more, or 64.
func (s set) atLeast(v int) int { return bits.TrailingZeros64(uint64(s) >> v << v) }

// longestWait is the most years between two dates that a day rule picks: a fifth Monday in
// February, across a century that has no leap day.
const longestWait = 40

// A calendar is the rule of a Quartz or Unix expression.
type calendar struct {
	seconds, minutes, hours, months set
	days                            dayRule
	years                           []int // in order; nil for every year
	policy                          clockPolicy
}

// policyFor picks the clock-change policy from the hour field's text and meaning.
func policyFor(text string, hours set) clockPolicy {
	const everyHour = 1<<24 - 1
	if strings.Contains(text, "*") || hours&everyHour == everyHour {
		return keepRhythm
	}
	return onceEach
}

func (c calendar) earliest(from time.Time) (time.Time, bool) {
	return c.policy.earliest(from, c.match)
}

// match returns the first matching wall time at or after wall.
func (c calendar) match(wall time.Time) (time.Time, bool) {
	lastYear := wall.Year() + longestWait
	if c.years != nil {
		lastYear = c.years[len(c.years)-1]
	}
	for wall.Year() <= lastYear {
		year, month, date := wall.Date()
		hour, minute, second := wall.Clock()
		// Move the largest field that is wrong. time.Date carries an overflow upward.
		switch {
		case c.years != nil && !slices.Contains(c.years, year):
			wall = time.Date(year+1, time.January, 1, 0, 0, 0, 0, time.UTC)
		case !c.months.has(int(month)):
			wall = time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC)
		case !c.days(wall):
			wall = dateOf(wall).Add(day)
		case !c.hours.has(hour):
			wall = time.Date(year, month, date, min(c.hours.atLeast(hour), 24), 0, 0, 0, time.UTC)
		case !c.minutes.has(minute):
			wall = time.Date(year, month, date, hour, min(c.minutes.atLeast(minute), 60), 0, 0, time.UTC)
		case !c.seconds.has(second):
			wall = time.Date(year, month, date, hour, minute, min(c.seconds.atLeast(second), 60), 0, time.UTC)
		default:
			return wall, true
		}
	}
	return time.Time{}, false
}
