package cron

import "time"

// A wall time is what a local clock shows. It is held as a time.Time in UTC, where every day has
// 24 hours. This file alone turns wall times into instants.

const day = 24 * time.Hour

func offset(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

func wallClock(t time.Time) time.Time { return t.UTC().Add(offset(t)) }

func dateOf(wall time.Time) time.Time { return wall.Truncate(day) }

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// A clockPolicy says what happens to wall times that a clock change skips or repeats.
type clockPolicy int

const (
	// onceEach runs a skipped time right after the gap, and a repeated time only the first time.
	onceEach clockPolicy = iota
	// keepRhythm runs whenever the clock shows a matching time.
	keepRhythm
)

// earliest returns the first instant, at or after from, of the wall times that match finds.
// It searches one stretch of constant offset at a time.
func (p clockPolicy) earliest(from time.Time, match func(wall time.Time) (time.Time, bool)) (time.Time, bool) {
	for {
		start, end := from.ZoneBounds()
		if !end.IsZero() && !end.After(from) {
			end = from.Add(time.Hour) // beyond a zone's listed changes, Go ends leap years a day early
		}

		now := wallClock(from)
		searchFrom := now
		if p == onceEach && !start.IsZero() {
			// Go on from where the clock stood before it changed: that takes in a gap, and
			// passes over a repeat.
			leftOff := wallClock(start.Add(-time.Second)).Add(time.Second)
			if from.Equal(start) || leftOff.After(now) {
				searchFrom = leftOff
			}
		}

		if wall, ok := match(searchFrom); ok {
			due := later(from, wall.Add(-offset(from)).In(from.Location()))
			if end.IsZero() || due.Before(end) {
				return due, true
			}
		} else if end.IsZero() || !wallClock(end).Before(searchFrom) {
			return time.Time{}, false // and the next change does not bring earlier times back
		}
		from = end
	}
}

// whenClockReaches returns the first instant at or after from when the clock shows wall or later.
// time.Date will not do: a midnight may be missing, or come twice.
func whenClockReaches(wall, from time.Time) time.Time {
	reached, _ := keepRhythm.earliest(from, func(now time.Time) (time.Time, bool) { return later(now, wall), true })
	return reached
}
