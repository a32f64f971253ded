package job

import (
	"iter"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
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
