package device

import (
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

const (
	// departureMemory outlasts the time for which a curtailment, or an opt-out from it, bears on its home.
	departureMemory = 48 * time.Hour
	maxDepartures   = 16
)

// A Departure is a device's leaving a home. What its commands cost that home stays with the home.
type Departure struct {
	Home Home      `json:"home"`
	At   time.Time `json:"at"`

	// From is the revision of the version that a move was made to.
	From fleet.Revision `json:"from,omitempty"`
}

func (h *History) depart(departure Departure) {
	recent := slices.DeleteFunc(slices.Clone(h.Departures), func(d Departure) bool { return departure.At.Sub(d.At) > departureMemory })
	h.Departures = append(recent[max(0, len(recent)+1-maxDepartures):], departure)
}

// Moving reports whether the device has been moved since it was read from the store.
func (d *Device) Moving() bool {
	return d.Revision != 0 && slices.ContainsFunc(d.History().Departures, func(left Departure) bool { return left.From == d.Revision })
}

// HomeAt returns the home that the device was in at a recent time. Getting its
// first housing unit only gives a name to the home that it is in.
func (d *Device) HomeAt(at time.Time) Home {
	departures := d.History().Departures
	for i, left := range departures {
		if left.At.After(at) && (left.Home.HousingUnit != "" || d.Deleted && i == len(departures)-1) {
			return left.Home
		}
	}
	return d.Home()
}
