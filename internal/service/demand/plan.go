package demand

import (
	"fmt"
	"math"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/event"
)

const (
	// lead is how long before they act that an event's first commands go out.
	lead = 5 * time.Minute

	// usualDepth is the share of its load that a called home gives up, unless there are too few homes for that.
	usualDepth = 0.5

	// turnout is the share of called units that is expected to act.
	turnout = 0.9

	// reserveShare is how many devices stand by for each that is needed.
	reserveShare = 0.2

	// A smaller control group proves nothing, and a smaller pool cannot spare one.
	minControl        = 30
	minPoolForControl = 4 * minControl

	// The offer assumes a house that, left uncooled, would warm by this much with this time constant.
	assumedRiseC   = 16
	assumedLag     = 4 * time.Hour
	assumedIndoorC = 24
)

func firstAction(e *event.Event) time.Time { return e.StartsAt.Add(-time.Duration(e.Precool)) }

func planningTime(e *event.Event) time.Time { return firstAction(e).Add(-lead) }

// A plan is how an event means to meet its request. Steering corrects it.
type plan struct {
	offeredKW   float64
	dutyPercent float64
	first       int // how many devices to call at the start
	callable    int // those, and the reserves
	control     int
}

// planFor cycles homes rather than raise their set points: a duty cap gives the
// same until the ceiling is reached, where a raised set point gives all and then little.
func planFor(e *event.Event, p *pool) plan {
	most := len(p.eligible) - controlAmong(e, len(p.eligible))
	fullKW := float64(most) * p.typical.usualKW * turnout
	if fullKW <= 0 || p.deepest == 0 {
		return plan{}
	}

	depth := p.deepest
	if e.Priority != command.Emergency {
		depth = min(p.deepest, max(usualDepth, e.ReduceKW*(1+reserveShare)/fullKW))
	}
	duty := math.Floor(100 * (1 - depth) * p.typical.usualKW / p.typical.peakKW)
	needed := e.ReduceKW / p.typical.gainKW(duty)
	callable := upTo(most, needed/turnout*(1+reserveShare))
	return plan{
		offeredKW:   fullKW * p.deepest,
		dutyPercent: duty,
		first:       upTo(callable, e.ReduceKW/p.present.firstGainKW(duty)),
		callable:    callable,
		control:     min(len(p.eligible)-most, max(minControl, controlFor(e, callable))),
	}
}

// sustainableDepth is the share of its load that a home can give up for the
// whole event without reaching the ceiling.
func sustainableDepth(e *event.Event, indoorC float64) float64 {
	riseC := assumedRiseC * (1 - math.Exp(-float64(e.EndsAt.Sub(e.StartsAt))/float64(assumedLag)))
	return max(0, min(1, (e.CeilingC-indoorC)/riseC))
}

// controlAmong is how many of a whole pool would be held back.
func controlAmong(e *event.Event, devices int) int {
	if e.ControlPercent == 0 || devices < minPoolForControl {
		return 0
	}
	return max(minControl, int(math.Round(float64(devices)*e.ControlPercent/100)))
}

// warningsOf says what a person should know before they go ahead with a plan.
func warningsOf(e *event.Event, p plan, eligible int) []string {
	var cause string
	switch {
	case p.control > 0 || p.first == 0:
		return []string{}
	case e.Priority == command.Emergency:
		cause = "an emergency holds nobody back"
	case e.ControlPercent == 0:
		cause = "none was asked for"
	default:
		cause = fmt.Sprintf("that takes %d eligible devices, and there are %d", minPoolForControl, eligible)
	}
	return []string{"It will have no control group, as " + cause + ". Its result can then be estimated only from earlier days."}
}

// controlFor is how many are held back beside some that are callable.
func controlFor(e *event.Event, callable int) int {
	return int(math.Round(float64(callable) * e.ControlPercent / (100 - e.ControlPercent)))
}

// upTo rounds a need up to whole devices, of which there are only so many.
func upTo(most int, needed float64) int { return int(min(float64(most), math.Ceil(needed))) }
