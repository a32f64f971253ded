package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/event"
)

type measureCommand struct {
	Shed        string `arg:"" optional:"" help:"A shed's id, in place of a target and times."`
	targetFlags `group:"Target (a device must match every flag given):"`

	StartsAt time.Time `type:"time" placeholder:"TIME" help:"The window's start, as an RFC 3339 time."`
	EndsAt   time.Time `type:"time" placeholder:"TIME" help:"Its end."`
	Zone     string    `placeholder:"ZONE" help:"The time zone of the baseline's days; UTC by default."`
	clientFlags
}

func (c *measureCommand) Run(ctx context.Context) error {
	target, err := c.target()
	if c.Shed == "" && (err != nil || c.StartsAt.IsZero() || c.EndsAt.IsZero()) {
		return cmp.Or(err, usagef("give a shed's id, or a target with --starts-at and --ends-at"))
	}
	m, err := c.client().Measure(ctx, event.MeasurementRequest{Command: c.Shed, Target: target, StartsAt: c.StartsAt, EndsAt: c.EndsAt, Zone: c.Zone})
	if err != nil {
		return err
	}
	return c.print(m, func(t *table) {
		t.row("From", m.StartsAt)
		t.row("Until", m.EndsAt)
		t.row("Devices", fmt.Sprintf("%d; %d read, %d measured", m.Devices, m.Sampled, m.Measured))
		if m.ActualKW != nil {
			t.row("Load", kilowatts(*m.ActualKW))
		}
		if m.BaselineKW != nil {
			t.row("Baseline", kilowatts(*m.BaselineKW)+", from "+plural(m.Days, "like day"))
		}
		describeReduction(t, m.Reduction)
		for _, note := range m.Notes {
			t.row("Note", note)
		}
	})
}
