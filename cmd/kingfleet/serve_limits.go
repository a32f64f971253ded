package main

import (
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/guard"
	"github.com/kingfleet/kingfleet/internal/service/demand"
)

type limitFlags struct {
	EventTimePerDay  time.Duration `env:"KINGFLEET_EVENT_TIME_PER_DAY" default:"6h" help:"The most that ordinary sheds and their returns, from any sender, may hold a home in any 24 hours."`
	MaxEmergency     time.Duration `env:"KINGFLEET_MAX_EMERGENCY" default:"24h" help:"The longest emergency shed."`
	MaxCeiling       float64       `env:"KINGFLEET_MAX_CEILING" default:"32" help:"The highest ceiling_c of any shed, in °C."`
	EventsPerSeason  int           `env:"KINGFLEET_EVENTS_PER_SEASON" default:"20" help:"The most events in any 120 days."`
	OptOutsPerSeason int           `env:"KINGFLEET_OPT_OUTS_PER_SEASON" default:"3" help:"A home that declined so many events in 120 days is not asked again."`
}

func (f limitFlags) guard() guard.Limits {
	return guard.Limits{PerDay: f.EventTimePerDay, Emergency: f.MaxEmergency, CeilingC: f.MaxCeiling}
}

func (f limitFlags) events() demand.Limits {
	return demand.Limits{EventsPerSeason: f.EventsPerSeason, OptOutsPerSeason: f.OptOutsPerSeason}
}
