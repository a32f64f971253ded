package event

import (
	"cmp"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

const maxMeasuredLength = 366 * 24 * time.Hour

// A MeasurementRequest asks what some devices drew in a past window, and would have with no shed.
type MeasurementRequest struct {
	Target   fleet.Target
	StartsAt time.Time
	EndsAt   time.Time
	Command  string // the id of a shed, in place of those three: the devices that it reached, for as long as it has held them
	Zone     string // the time zone of the baseline's days; UTC by default
}

// Check refuses a request that cannot be answered at now, and returns its time zone.
func (r MeasurementRequest) Check(now time.Time) (*time.Location, error) {
	zone, err := loadZone(cmp.Or(r.Zone, "UTC"))
	switch {
	case r.Command != "" && (r.Target.Validate() == nil || !r.StartsAt.IsZero() || !r.EndsAt.IsZero()):
		return nil, fleet.Invalidf("a command has its own target and times; give either command, or target, starts_at and ends_at")
	case r.Command != "":
		return zone, err
	case r.StartsAt.Unix() <= 0:
		return nil, fleet.Invalidf("starts_at is missing or before 1970; give a time such as 2026-07-23T16:00:00-05:00")
	case !r.EndsAt.After(r.StartsAt):
		return nil, fleet.Invalidf("ends_at is %s; give an end after %s", r.EndsAt.Format(time.RFC3339), r.StartsAt.Format(time.RFC3339))
	case r.EndsAt.After(now):
		return nil, fleet.Invalidf("ends_at is %s, which is yet to come; give an end by %s", r.EndsAt.Format(time.RFC3339), now.UTC().Format(time.RFC3339))
	case r.EndsAt.Sub(r.StartsAt) > maxMeasuredLength:
		return nil, fleet.Invalidf("the window is over a year long; measure it in parts")
	}
	return zone, cmp.Or(err, r.Target.Validate())
}

func loadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return nil, fleet.Invalidf("zone is %.40q; give a name such as America/Chicago", name)
	}
	return zone, nil
}

// A Measurement sets some devices' load in a window against their baseline.
// A figure that cannot be trusted is null, and a note says why.
type Measurement struct {
	MeasurementRequest
	ActualKW   *float64 // the mean load of the measured devices
	BaselineKW *float64 // what they would have drawn with no shed, by earlier days
	Reduction
	Days int // how many earlier days the baseline is from

	Devices  int      // the devices in the target
	Sampled  int      // How many devices' readings were read. In a large target, the rest are taken to be like them.
	Measured int      // How many of those have a known load in the window. The others are in no figure.
	Notes    []string // why a figure is missing or in doubt
}
