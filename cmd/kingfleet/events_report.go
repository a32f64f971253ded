package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/event"
)

type eventsReportCommand struct {
	ID  string `arg:"" optional:"" help:"The event's id; by default the newest event."`
	CSV bool   `help:"Print only the series, as CSV."`
	clientFlags
}

func (c *eventsReportCommand) Run(ctx context.Context) error {
	client := c.client()
	if c.ID == "" {
		newest, err := api.Collect(client.Events(ctx, false), 1)
		if err != nil {
			return err
		}
		if len(newest) == 0 {
			return errors.New("there is no event yet; create one with `kingfleet events create`")
		}
		c.ID = newest[0].ID
	}
	report, err := client.EventReport(ctx, c.ID)
	if err != nil {
		return err
	}
	if c.CSV {
		return api.WriteReportCSV(os.Stdout, report)
	}
	return c.print(report, func(t *table) {
		summarizeReport(t, report)
		t.section(len(report.Series), "FROM", "PHASE", "LOAD KW", "CONTROL KW", "BASELINE KW", "DELIVERED KW")
		for _, w := range report.Series {
			t.row(w.Start, w.Phase, figure(w.LoadKW), figure(w.ControlKW), figure(w.BaselineKW), withInterval(w.DeliveredKW, w.LowKW, w.HighKW, ""))
		}
		t.section(len(report.NoEffect), "SAID YES, BUT DID NOT SHED", "EXPECTED KW", "LOAD KW")
		for _, unit := range report.NoEffect {
			t.row(unit.Device, unit.ExpectedKW, unit.LoadKW)
		}
	})
}

func summarizeReport(t *table, r event.EventReport) {
	t.row("Event", r.EventID)
	t.row("As of", r.AsOf)
	t.row("Final", r.Final)
	t.row("Asked", kilowatts(r.ReduceKW))
	describeReduction(t, r.Reduction)
	if b := r.Baseline; b != nil {
		t.row("By the baseline", withInterval(&b.DeliveredKW, b.LowKW, b.HighKW, " kW")+", from "+plural(b.Days, "like day"))
	}
	if r.EstimatedKW != nil {
		t.row("Steered at", kilowatts(*r.EstimatedKW))
	}
	if r.Rebound != nil {
		t.row("Rebound", fmt.Sprintf("%s at most, %s kWh in all", kilowatts(r.Rebound.PeakKW), rounded(r.Rebound.KWh, 1)))
	}
	t.row("Devices", fmt.Sprintf("%d called, %d accepted, %d opted out; %d in the control group", r.Called, r.Accepted, r.OptOuts, r.Control))
	if len(r.Hottest) > 0 {
		t.row("Warmest home", r.Hottest[0].Device+", "+bothScales(r.Hottest[0].Temperature, freezingF))
	}
	for _, note := range r.Notes {
		t.row("Note", note)
	}
}

func describeReduction(t *table, r event.Reduction) {
	if r.DeliveredKW != nil {
		t.row("Delivered (95% interval)", withInterval(r.DeliveredKW, r.LowKW, r.HighKW, " kW")+", "+withInterval(r.DeliveredKWh, r.LowKWh, r.HighKWh, " kWh"))
	}
}

func figure(value *float64) string {
	if value == nil {
		return "-"
	}
	return rounded(*value, 1)
}

func withInterval(value, low, high *float64, unit string) string {
	switch {
	case value == nil:
		return "-"
	case low == nil:
		return figure(value) + unit
	}
	return fmt.Sprintf("%s%s (%s to %s)", figure(value), unit, figure(low), figure(high))
}
