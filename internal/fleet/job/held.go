package job

import (
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/alert"
)

// ClockSlack is how far ahead of the present a stored time may be, and still be taken for clocks that differ.
const ClockSlack = time.Minute

// AlertHeld says that a job will not run, as a clock that was ahead has used up its times.
const AlertHeld alert.Kind = "held"

// Ahead reports whether a stored time can only have come from a wrong clock.
func Ahead(stored, now time.Time) bool { return stored.After(now.Add(ClockSlack)) }

// Accounted returns the last time that has had its run, given the stored one: that
// stands unless a person has freed the job from it.
func (j Job) Accounted(through, now time.Time) time.Time {
	if through.Equal(j.FreedFrom) && Ahead(through, now) {
		return now.UTC().Truncate(time.Second)
	}
	return through
}

// Freed returns the job as due from now on, though its times are used up as far as through.
func (j Job) Freed(through, now time.Time) Job {
	j.Since, j.Owed, j.FreedFrom = now.UTC(), nil, through
	return j
}
