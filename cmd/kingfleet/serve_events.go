package main

import (
	"time"

	"github.com/kingfleet/kingfleet/internal/demand"
)

type eventLimitFlags struct {
	EventTimePerDay  time.Duration `env:"KINGFLEET_EVENT_TIME_PER_DAY" default:"6h" help:"The most shed and restore in any 24 hours."`
	EventsPerSeason  int           `env:"KINGFLEET_EVENTS_PER_SEASON" default:"20" help:"The most events in any 120 days."`
	OptOutsPerSeason int           `env:"KINGFLEET_OPT_OUTS_PER_SEASON" default:"3" help:"A home that declined so many events in 120 days is not asked again."`
}

func (f eventLimitFlags) limits() demand.Limits {
	return demand.Limits{PerDay: f.EventTimePerDay, EventsPerSeason: f.EventsPerSeason, OptOutsPerSeason: f.OptOutsPerSeason}
}
