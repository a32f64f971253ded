// Package cron says when a job is due. It owns the expression forms (Quartz, Unix and @), the
// policy for clock changes, and a job's first, last and excluded dates. It never reads a clock.
package cron

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

const maxExpressionBytes = 1024

// A Schedule is a fixed set of whole-second instants, the same on every node. It is immutable.
// The zero Schedule is never due.
type Schedule struct {
	rule  rule
	zones []*time.Location
	dates dateLimits
}

type rule interface {
	// earliest returns the first instant at or after from, which is a whole second in the job's zone.
	earliest(from time.Time) (time.Time, bool)
}

// Parse reads an expression whose times are local to zone, an IANA name. An empty zone is UTC.
func Parse(expression, zone string) (Schedule, error) {
	if len(expression) > maxExpressionBytes {
		return Schedule{}, fmt.Errorf("cron expression is %d bytes long; the limit is %d", len(expression), maxExpressionBytes)
	}
	rule, err := parseRule(strings.Fields(strings.ToUpper(expression)))
	if err != nil {
		return Schedule{}, fmt.Errorf("cron %q: %w", expression, err)
	}
	location, err := fleet.LoadZone(zone)
	if err != nil {
		return Schedule{}, err
	}
	return Schedule{rule: rule, zones: []*time.Location{location}}, nil
}

// In returns the schedule that is due whenever this one is, on the clock of any of some zones. An unknown zone has no times.
func (s Schedule) In(zones ...string) Schedule {
	s.zones = nil
	for _, name := range zones {
		if zone, err := fleet.LoadZone(name); err == nil {
			s.zones = append(s.zones, zone)
		}
	}
	return s
}

// RepeatsWithClock reports whether a time of day is due again when a clock goes back over it.
func (s Schedule) RepeatsWithClock() bool {
	c, ok := s.rule.(calendar)
	return !ok || c.policy == keepRhythm
}

func parseRule(fields []string) (rule, error) {
	switch {
	case len(fields) == 0:
		return nil, errors.New(`it is empty; give an expression such as "0 0 14 * * ?"`)
	case strings.Contains(fields[0], "TZ="):
		return nil, errors.New("a time zone does not belong in the expression; give it as the zone")
	case fields[0] == "@EVERY":
		return parseInterval(strings.ToLower(strings.Join(fields[1:], "")))
	case strings.HasPrefix(fields[0], "@"):
		return parseShorthand(strings.ToLower(strings.Join(fields, " ")))
	case len(fields) == 5:
		return parseUnix(fields)
	case len(fields) == 6 || len(fields) == 7:
		return parseQuartz(fields)
	}
	return nil, fmt.Errorf("give 6 or 7 fields (second, minute, hour, day of month, month, day of week, year), "+
		"or the 5 of Unix cron, not %d", len(fields))
}

// Next returns the first instant later than after, in UTC. It reports false if there is none.
//
// Pass the later of the present and the last instant handled, and a system clock that steps back
// cannot bring an instant round again.
func (s Schedule) Next(after time.Time) (first time.Time, found bool) {
	for _, zone := range s.zones {
		if due, ok := s.nextIn(zone, after); ok && (!found || due.Before(first)) {
			first, found = due, true
		}
	}
	return first, found
}

func (s Schedule) nextIn(zone *time.Location, after time.Time) (time.Time, bool) {
	if s.rule == nil {
		return time.Time{}, false
	}
	from := time.Unix(after.Unix()+1, 0).In(zone)
	for {
		due, ok := s.rule.earliest(from)
		if !ok {
			return time.Time{}, false
		}
		date := dateOf(wallClock(due))
		allowed, ok := s.dates.earliest(date)
		if !ok {
			return time.Time{}, false
		}
		if allowed.Equal(date) {
			return due.UTC(), true
		}
		from = whenClockReaches(allowed, due)
	}
}
