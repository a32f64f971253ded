package job

import (
	"iter"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

const (
	// punctuality is how late a run may start and still be on time.
	punctuality = time.Second

	defaultGrace   = fleet.Duration(5 * time.Minute)
	defaultCatchUp = 10
)

// A Misfire says what becomes of times that passed while no node could start them.
type Misfire string

const (
	MisfireLatest  Misfire = "latest"   // run the last one, if it is within the grace period
	MisfireSkip    Misfire = "skip"     // run none
	MisfireCatchUp Misfire = "catch_up" // run the last few, in order
)

// A Span is a number of scheduled times in a row.
type Span struct {
	First, Last time.Time
	Count       int
}

// Add extends the span to a later time.
func (s *Span) Add(t time.Time) {
	if s.Count == 0 {
		s.First = t
	}
	s.Last = t
	s.Count++
}

// Triage goes through the times that have come, in order. It returns those to
// run, which are the latest, and adds the rest to missed.
func (s Spec) Triage(times iter.Seq[time.Time], now time.Time, missed *Span) (run []time.Time) {
	keep := 1
	if s.Misfire == MisfireCatchUp {
		keep = s.CatchUpLimit
	}
	for t := range times {
		if len(run) == keep {
			missed.Add(run[0])
			run = append(run[:0], run[1:]...)
		}
		run = append(run, t)
	}
	if len(run) > 0 && s.Misfire != MisfireCatchUp && now.Sub(run[0]) > max(punctuality, time.Duration(s.MisfireGrace)) {
		missed.Add(run[0])
		return nil
	}
	return run
}

func (s Spec) validateMisfire() error {
	switch {
	case s.Misfire != MisfireLatest && s.Misfire != MisfireSkip && s.Misfire != MisfireCatchUp:
		return fleet.Invalidf("misfire is %.40q; use latest, skip or catch_up", s.Misfire)
	case s.MisfireGrace != 0 && s.Misfire != MisfireLatest:
		return fleet.Invalidf("misfire_grace is for the misfire policy latest; remove it, or change the policy")
	case s.CatchUpLimit != 0 && s.Misfire != MisfireCatchUp:
		return fleet.Invalidf("catch_up_limit is for the misfire policy catch_up; remove it, or change the policy")
	case s.CatchUpLimit < 0 || s.CatchUpLimit > maxOpenRuns:
		return fleet.Invalidf("catch_up_limit is %d; give 1 to %d", s.CatchUpLimit, maxOpenRuns)
	}
	return validateDuration("misfire_grace", s.MisfireGrace, fleet.Duration(command.MaxLifetime))
}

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
