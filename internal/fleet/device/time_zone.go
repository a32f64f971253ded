package device

import (
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

const (
	// zoneMemory outlasts the widest gap between the clocks of two zones.
	zoneMemory   = 48 * time.Hour
	maxPastZones = 16
)

// A PastZone is a time zone that a device had, from the end of the one before.
type PastZone struct {
	Zone  string    `json:"zone"`
	Until time.Time `json:"until"`
}

func (h *History) leaveZone(left PastZone) {
	recent := slices.DeleteFunc(slices.Clone(h.PastZones), func(z PastZone) bool { return left.Until.Sub(z.Until) > zoneMemory })
	h.PastZones = append(recent[max(0, len(recent)+1-maxPastZones):], left)
}

// ClockShowed reports whether the date and time of day of t came for the device in an
// earlier zone, between since and t.
func (d *Device) ClockShowed(t, since time.Time) bool {
	from := fleet.Later(since, d.EnrolledAt)
	for _, past := range d.History().PastZones {
		if zone, err := fleet.LoadZone(past.Zone); err == nil {
			there := time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone)
			if there.After(from) && !there.After(past.Until) && there.Before(t) {
				return true
			}
		}
		from = fleet.Later(from, past.Until)
	}
	return false
}
