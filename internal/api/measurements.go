package api

import (
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/event"
)

// A MeasurementRequest asks what some devices drew in a past window, and would have with no shed.
type MeasurementRequest struct {
	Target   Target    `json:"target,omitzero" required:"false"`
	StartsAt time.Time `json:"starts_at,omitzero" required:"false"`
	EndsAt   time.Time `json:"ends_at,omitzero" required:"false"`
	Command  string    `json:"command,omitempty" doc:"The id of a shed, in place of those three: the devices that it reached, for as long as it has held them."`
	Zone     string    `json:"zone,omitempty" doc:"The time zone of the baseline's days; UTC by default."`
}

func (r MeasurementRequest) Model() event.MeasurementRequest {
	return event.MeasurementRequest{Target: r.Target.Model(), StartsAt: r.StartsAt, EndsAt: r.EndsAt, Command: r.Command, Zone: r.Zone}
}

// A Measurement is the answer. A figure that cannot be trusted is null, and a note says why.
type Measurement struct {
	MeasurementRequest
	ActualKW   *float64 `json:"actual_kw" doc:"The mean load of the measured devices."`
	BaselineKW *float64 `json:"baseline_kw" doc:"What they would have drawn with no shed, by earlier days."`
	Reduction
	Days     int      `json:"days" doc:"How many earlier days the baseline is from."`
	Devices  int      `json:"devices" doc:"The devices in the target."`
	Sampled  int      `json:"sampled" doc:"How many devices' readings were read. In a large target, the rest are taken to be like them."`
	Measured int      `json:"measured" doc:"How many of those have a known load in the window. The others are in no figure."`
	Notes    []string `json:"notes" doc:"Why a figure is missing or in doubt."`
}

func ShowMeasurement(m event.Measurement) Measurement {
	return Measurement{
		MeasurementRequest: MeasurementRequest{Target: ShowTarget(m.Target), StartsAt: m.StartsAt, EndsAt: m.EndsAt, Command: m.Command, Zone: m.Zone},
		ActualKW:           m.ActualKW, BaselineKW: m.BaselineKW, Reduction: Reduction(m.Reduction),
		Days: m.Days, Devices: m.Devices, Sampled: m.Sampled, Measured: m.Measured, Notes: m.Notes,
	}
}
