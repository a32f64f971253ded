package command

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
)

// A Trait is what a command does to a home. The rules that protect homes ask for it, and never for a name.
type Trait string

const (
	Unknown  Trait = ""         // it might curtail, so it is kept from exempt homes
	Harmless Trait = "harmless" // it reaches every home
	Curtails Trait = "curtails" // it holds a device back until its end, and through its return
	Lasting  Trait = "lasting"  // it overwrites one of the resident's settings
	Restores Trait = "restores" // it ends every earlier command that curtails
)

const (
	// MaxReturn bounds the time that a device may take to resume.
	MaxReturn = 4 * time.Hour

	// Firmware takes these for a command that does not give them.
	defaultReturn   = 30 * time.Minute
	DefaultCeilingC = 32

	// stiflingC is a set point so high that a unit hardly cools.
	stiflingC = 30
)

// Trait returns what the command does to a home.
func (c *Command) Trait() Trait { return builtIns[c.Name].trait }

// terms are the parameters that the rules go by.
type terms struct {
	DutyPercent  *float64        `json:"duty_percent"`
	CeilingC     *float64        `json:"ceiling_c"`
	ResumeWithin *fleet.Duration `json:"resume_within"`
}

func (c *Command) terms() (t terms) {
	_ = json.Unmarshal(c.Params, &t) // they were checked before the command was accepted
	return t
}

// Return is the time within which a device resumes, once a command that curtails or restores lets it.
func (c *Command) Return() time.Duration {
	return time.Duration(*cmp.Or(c.terms().ResumeWithin, new(fleet.Duration(defaultReturn))))
}

// CeilingC returns the temperature at which a curtailed unit cools anyway, if the command gives one.
func (c *Command) CeilingC() (ceiling float64, given bool) {
	if t := c.terms(); t.CeilingC != nil {
		return *t.CeilingC, true
	}
	return DefaultCeilingC, false
}

// WithParam returns the command's parameters, which must be an object, with one of them set.
func (c *Command) WithParam(name string, value any) json.RawMessage {
	params := make(map[string]json.RawMessage)
	_ = json.Unmarshal(c.Params, &params)
	params[name], _ = json.Marshal(value)
	encoded, _ := json.Marshal(params)
	return encoded
}

// Start is when the command first acts on a device that is connected.
func (c *Command) Start() time.Time { return latest(c.CreatedAt, c.StartsAt) }

// Period is the longest for which a command that curtails can hold a device.
func (c *Command) Period() Period { return Period{c.Start(), c.EndsAt.Add(c.Return())} }

// StopsCooling reports whether the command is known to take cooling away.
func (c *Command) StopsCooling() bool {
	switch c.Trait() {
	case Curtails:
		duty := c.terms().DutyPercent
		return duty == nil || *duty < 100
	case Lasting:
		return c.Setting().StopsCooling()
	}
	return false
}

// Imposed reports whether the command comes to a home unasked: from anyone but a
// person who addressed that one home, or the server, which sends only what frees a device.
func (c *Command) Imposed() bool {
	return c.SentBy.Kind != access.ByServer && (c.SentBy.Kind != access.ByPerson || !c.Target.OneHome())
}

// ReachesExempt reports whether an exempt home may be sent the command.
func (c *Command) ReachesExempt() bool {
	switch c.Trait() {
	case Harmless, Restores:
		return true
	case Curtails:
		return c.SentBy.Kind == access.ByServer
	}
	return !c.Imposed()
}

// NeedsConsent reports whether a home's opt-out is against the command. An emergency is sent regardless.
func (c *Command) NeedsConsent() bool { return !c.ReachesExempt() && c.StopsCooling() }

// BelongsToHome reports whether a device drops the command on moving: it was addressed
// to the old home, is a setting that a person chose for that home, or was judged by its limits.
func (c *Command) BelongsToHome() bool {
	chosen := c.Trait() == Lasting && c.SentBy.Kind == access.ByPerson && c.Target.OneHome()
	return chosen || c.Target.HousingUnit != nil && c.Trait() != Restores || c.Priority != Emergency && c.NeedsConsent()
}

// A Place orders commands by the last of their times, and then by acceptance. Of two
// lasting settings, the later one holds.
type Place struct {
	At  time.Time `json:"at"`
	Seq Seq       `json:"seq"`
}

func (c *Command) Place() Place { return Place{latest(c.Start(), c.EndsAt), c.Seq} }

// A Period is a stretch of time. Until is left out.
type Period struct{ From, Until time.Time }

// Length is zero for a period that ends before it begins.
func (s Period) Length() time.Duration { return max(0, s.Until.Sub(s.From)) }

// Within returns the part of s that is in another period.
func (s Period) Within(other Period) Period {
	return Period{latest(s.From, other.From), earliest(s.Until, other.Until)}
}

func latest(times ...time.Time) time.Time   { return slices.MaxFunc(times, time.Time.Compare) }
func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }
