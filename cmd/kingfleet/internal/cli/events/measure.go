package events

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli/commands"
	"github.com/kingfleet/kingfleet/internal/api"
)

type MeasureCommand struct {
	Shed                 string `arg:"" optional:"" help:"A shed's id, in place of a target and times."`
	commands.TargetFlags `group:"Target (a device must match every flag given):"`

	StartsAt time.Time `type:"time" placeholder:"TIME" help:"The window's start, as an RFC 3339 time."`
	EndsAt   time.Time `type:"time" placeholder:"TIME" help:"Its end."`
	Zone     string    `placeholder:"ZONE" help:"The time zone of the baseline's days; UTC by default."`
	cli.Connection
}

func (c *MeasureCommand) Run(ctx context.Context) error {
	target, err := c.Target()
	if c.Shed == "" && (err != nil || c.StartsAt.IsZero() || c.EndsAt.IsZero()) {
		return cmp.Or(err, cli.Usagef("give a shed's id, or a target with --starts-at and --ends-at"))
	}
	request := api.MeasurementRequest{Command: c.Shed, Target: target, StartsAt: c.StartsAt, EndsAt: c.EndsAt, Zone: c.Zone}
	return cli.Show(ctx, c.Connection, http.MethodPost, "/measurements", request, func(t *cli.Table, m api.Measurement) {
		t.Row("From", m.StartsAt)
		t.Row("Until", m.EndsAt)
		t.Row("Devices", fmt.Sprintf("%d; %d read, %d measured", m.Devices, m.Sampled, m.Measured))
		if m.ActualKW != nil {
			t.Row("Load", kilowatts(*m.ActualKW))
		}
		if m.BaselineKW != nil {
			t.Row("Baseline", kilowatts(*m.BaselineKW)+", from "+cli.Plural(m.Days, "like day"))
		}
		describeReduction(t, m.Reduction)
		for _, note := range m.Notes {
			t.Row("Note", note)
		}
	})
}
