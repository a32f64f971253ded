package command

import (
	"cmp"
	"math"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

const (
	maxWaves            = 20
	defaultWaveDeadline = fleet.Duration(5 * time.Minute)
)

// A RolloutPlan sends a command in stages, so that a bad one harms few devices.
type RolloutPlan struct {
	Waves            []float64      `json:"waves,omitempty"`              // The percentage of the devices reached by the end of each wave, such as [1, 10]. A last wave takes the rest.
	PerSecond        float64        `json:"per_second,omitempty"`         // the most devices released in a second
	Pause            fleet.Duration `json:"pause,omitzero"`               // the wait between two waves
	Deadline         fleet.Duration `json:"deadline,omitzero"`            // How long a device has to finish, from its release or any later starts_at. One that was online and has not counts as failed. The default is 5m.
	MaxFailedPercent *float64       `json:"max_failed_percent,omitempty"` // stop when more than this percentage fail
}

// complete checks the plan, and returns it with its defaults and its last wave.
func (p RolloutPlan) complete() (*RolloutPlan, error) {
	switch {
	case len(p.Waves) == 0 && p.PerSecond == 0:
		return nil, fleet.Invalidf("rollout has no stages; give waves, such as [1, 10], or per_second")
	case len(p.Waves) > maxWaves:
		return nil, fleet.Invalidf("rollout has %d waves; the most is %d", len(p.Waves), maxWaves)
	case p.PerSecond != 0 && !fleet.Between(0.001, 1e7)(p.PerSecond):
		return nil, fleet.Invalidf("rollout's per_second is %v; give a number of devices from 0.001 to 10000000", p.PerSecond)
	case !fleet.Between(0, fleet.Duration(MaxLifetime))(p.Pause) || !fleet.Between(0, fleet.Duration(MaxLifetime))(p.Deadline):
		return nil, fleet.Invalidf("rollout's pause and deadline must each be from 0s to 30 days")
	case p.MaxFailedPercent != nil && !fleet.Between(0.0, 100.0)(*p.MaxFailedPercent):
		return nil, fleet.Invalidf("rollout's max_failed_percent is %v; give a number from 0 to 100", *p.MaxFailedPercent)
	}
	reached := 0.0
	for _, percent := range p.Waves {
		if !(reached < percent && percent <= 100) {
			return nil, fleet.Invalidf("rollout's waves are %v; give rising percentages of the whole audience, such as [1, 10, 100]", p.Waves)
		}
		reached = percent
	}
	if reached < 100 {
		p.Waves = append(p.Waves[:len(p.Waves):len(p.Waves)], 100)
	}
	p.Deadline = cmp.Or(p.Deadline, defaultWaveDeadline)
	return &p, nil
}

// Asked is the number of devices that the command was meant to reach: all but those spared it from the start.
func (c Counts) Asked() int {
	return c.Pending() + c[Succeeded] + c[Failed] + c[Declined] + c[Expired] + c[Unanswered] + c[Canceled] + c[Superseded]
}

// reach is how many of total devices are released by the end of a wave. The first wave is 1.
func (p *RolloutPlan) reach(wave, total int) int {
	return int(math.Ceil(float64(total) * p.Waves[wave-1] / 100))
}

// leastSeconds is how long the plan takes if every device answers at once.
func (p *RolloutPlan) leastSeconds(total int) float64 {
	seconds := float64(len(p.Waves)-1) * time.Duration(p.Pause).Seconds()
	if p.PerSecond > 0 {
		seconds += float64(total-1) / p.PerSecond
	}
	return seconds
}

// step returns how many of the devices that are due may go now, and the wait until more may.
func (p *RolloutPlan) step(due int) (count int, wait time.Duration) {
	if p.PerSecond == 0 {
		return due, 0
	}
	count = min(due, max(1, int(p.PerSecond)))
	return count, time.Duration(float64(count) / p.PerSecond * float64(time.Second))
}

// tooMany reports whether failed devices, out of some, pass the threshold.
func (p *RolloutPlan) tooMany(failed, outOf int) bool {
	return p.MaxFailedPercent != nil && float64(failed) > *p.MaxFailedPercent/100*float64(outOf)
}
