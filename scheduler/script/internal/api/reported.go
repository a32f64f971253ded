package api

import (
	"time"

	"github.com/kingfleet/kingfleet/scheduler/script/internal/wire"
)

// State returns the last value of each field that the audience's one device has reported.
func (a Audience) State() Params { return decode[Params](a.state().Values) }

// ReportedAt returns the time of a field's last value, or the zero time if it has none.
func (a Audience) ReportedAt(field string) time.Time { return a.state().Times[field] }

func (a Audience) state() wire.DeviceState { return call[wire.DeviceState]("DeviceState", a.Info().ID) }

// Readings returns those of the audience's one device, oldest first.
func (a Audience) Readings(from, to time.Time) []Params {
	return decode[[]Params](call[wire.Value]("Readings", wire.ReadingQuery{Device: a.Info().ID, From: from, To: to}).JSON)
}
