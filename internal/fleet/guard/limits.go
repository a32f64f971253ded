package guard

import (
	"cmp"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

const (
	day = 24 * time.Hour

	// Memory is how long after its end a shed may bear on a home.
	Memory = day + command.MaxReturn

	// MaxSheds bounds the ordinary sheds that stand for one device. One that adds no
	// time may be the one that lightens the rest, so a few more of those are let through.
	MaxSheds    = 16
	easingSheds = 4
)

// Limits are what the program has promised every home.
type Limits struct {
	PerDay    time.Duration // of ordinary sheds and their returns, in any 24 hours
	Emergency time.Duration // of one emergency shed, to its end
	CeilingC  float64
}

// DefaultLimits are those of a server that is given none.
var DefaultLimits = Limits{PerDay: 6 * time.Hour, Emergency: day, CeilingC: command.DefaultCeilingC}

// Check refuses a command that no home could be sent.
func (l Limits) Check(c *command.Command) error { return cmp.Or(l.Complete(c), l.CheckLength(c)) }

// Complete refuses a ceiling above the limit, and gives a shed the limit if firmware would assume a higher one.
func (l Limits) Complete(c *command.Command) error {
	if c.Trait() != command.Curtails {
		return nil
	}
	ceiling, given := c.CeilingC()
	if !given && ceiling > l.CeilingC {
		c.Params, ceiling = c.WithParam("ceiling_c", l.CeilingC), l.CeilingC
	}
	return l.CheckCeiling(ceiling)
}

// CheckCeiling refuses a ceiling above the limit.
func (l Limits) CheckCeiling(ceilingC float64) error {
	if ceilingC > l.CeilingC {
		return fleet.Invalidf("ceiling_c is %v, and no home may be left to pass %v °C; give that or less", ceilingC, l.CeilingC)
	}
	return nil
}

// CheckLength refuses a shed that would by itself hold a home for too long.
func (l Limits) CheckLength(c *command.Command) error {
	if c.Trait() != command.Curtails {
		return nil
	}
	return l.CheckPeriod(c.Priority, c.EndsAt.Sub(c.Start()), c.Return())
}

// CheckPeriod is CheckLength for a shed of some length, with the time that devices then take to resume.
func (l Limits) CheckPeriod(priority command.Priority, length, resume time.Duration) error {
	switch {
	case priority == command.Emergency && length > l.Emergency:
		return fleet.Invalidf("the emergency would last %v, and one may last %v; shorten it, and extend it when that is needed",
			length.Round(time.Second), l.Emergency)
	case priority != command.Emergency && length+resume > l.PerDay:
		return fleet.Invalidf("the shed would last %v and its return %v, and a home may be held back for %v a day; shorten either",
			length.Round(time.Second), resume, l.PerDay)
	}
	return nil
}
