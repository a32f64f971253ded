package configuration

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// Sync says whether a device has its values.
type Sync string

const (
	InSync  Sync = "in_sync"
	Pending Sync = "pending"
	Stuck   Sync = "stuck" // it keeps failing, or waits for a person
)

// Standings has the devices of each Sync.
type Standings map[Sync]*roaring.Bitmap

// Stand sorts the devices of some cohorts.
func Stand(cohorts []Cohort, progress map[string]Progress) Standings {
	s := Standings{InSync: roaring.New(), Pending: roaring.New(), Stuck: roaring.New()}
	for _, c := range cohorts {
		p := progress[c.Key]
		behind := roaring.AndNot(c.Devices, p.Synced.Bitmap())
		stuck := roaring.And(behind, p.Failed[stuckAt-1].Bitmap())
		if c.obstacle() != "" {
			stuck = behind.Clone()
			for _, attempt := range p.Attempts {
				stuck.AndNot(roaring.AndNot(attempt.Devices.Bitmap(), p.Failed[stuckAt-1].Bitmap()))
			}
		}
		s[InSync].Or(roaring.AndNot(c.Devices, behind))
		s[Pending].Or(roaring.AndNot(behind, stuck))
		s[Stuck].Or(stuck)
	}
	return s
}

// Count returns the number of devices that stand one way.
func (s Standings) Count(sync Sync) int { return int(s[sync].GetCardinality()) }

// All returns the devices, however they stand.
func (s Standings) All() *roaring.Bitmap { return roaring.FastOr(s[InSync], s[Pending], s[Stuck]) }

// Of returns a device's Sync. One that is to have no values is in sync.
func (s Standings) Of(device fleet.DeviceNumber) Sync {
	for sync, devices := range s {
		if devices.Contains(device) {
			return sync
		}
	}
	return InSync
}

// A Lag says what keeps one device from being in sync.
type Lag struct {
	Obstacle string  // if it can be sent nothing
	Awaited  string  // the id of the command that it has yet to answer
	Setback  Setback // its last failure
	Failures int     // counted only as far as the backoff grows
}

// LagOf explains a device of the cohort that is not in sync.
func (p *Progress) LagOf(c Cohort, device fleet.DeviceNumber) (lag Lag) {
	for _, attempt := range p.Attempts {
		if attempt.Devices.Bitmap().Contains(device) {
			lag.Awaited = attempt.Command
		}
	}
	for _, setback := range p.Setbacks {
		if setback.Devices.Bitmap().Contains(device) {
			lag.Setback = setback
		}
	}
	for _, failed := range p.Failed {
		if failed.Bitmap().Contains(device) {
			lag.Failures++
		}
	}
	if lag.Awaited == "" {
		lag.Obstacle = c.obstacle()
	}
	return lag
}
