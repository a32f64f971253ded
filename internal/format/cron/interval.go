package cron

import (
	"errors"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// An interval is the rule of @every, in seconds. It counts from the Unix epoch and not from the
// last run, so that every node finds the same instants, before and after a restart.
type interval int64

func parseInterval(text string) (interval, error) {
	d, err := fleet.ParseDuration(text)
	if err != nil || d < time.Second || d%time.Second != 0 {
		return 0, errors.New("@every needs a whole number of seconds, at least one; give a duration such as 90s, 10m or 36h")
	}
	return interval(d / time.Second), nil
}

func (i interval) earliest(from time.Time) (time.Time, bool) {
	period := int64(i)
	wait := (period - from.Unix()%period) % period
	return from.Add(time.Duration(wait) * time.Second), true
}
