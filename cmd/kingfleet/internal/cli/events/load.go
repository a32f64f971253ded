package events

import (
	"context"
	"fmt"
	"time"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli/commands"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

type LoadCommand struct {
	Neighborhood string `xor:"group" placeholder:"ID" help:"One neighborhood instead of the fleet."`
	Feeder       string `xor:"group" placeholder:"ID" help:"One feeder instead of the fleet."`
	HousingUnit  string `placeholder:"ID" help:"Only a housing unit. With this or a flag below, only the load now is shown."`
	Tag          string `placeholder:"TAG" help:"Only the devices with a tag."`
	commands.SelectionFlags
	Since time.Duration `default:"2h" help:"How far back to list rollups."`
	cli.Connection
}

func (c *LoadCommand) Run(ctx context.Context) (err error) {
	client, group := c.Client(), api.Group{Neighborhood: c.Neighborhood, Feeder: c.Feeder}
	var load struct {
		Now     api.Rollup   `json:"now"`
		Rollups []api.Rollup `json:"rollups"`
	}
	filter := api.LoadFilter{Group: group, HousingUnit: c.HousingUnit, Tag: c.Tag}
	if filter.Selection, err = c.Selection(); err != nil {
		return err
	}
	if load.Now, err = client.LoadOf(ctx, filter); err != nil {
		return err
	}
	if load.Rollups = []api.Rollup{}; load.Now.Scope != reading.TargetScope {
		if load.Rollups, err = api.Collect(client.Rollups(ctx, group, api.Period{From: load.Now.End.Add(-c.Since)}), 0); err != nil {
			return err
		}
	}
	if load.Now.Devices == 0 {
		cli.Notef("No device has reported in the last %.0f minutes.", reading.ValidFor.Minutes())
	}
	if now := load.Now; now.OfflineDevices > 0 {
		cli.Notef("Offline: %d of the %d devices, with %.1f kW of the load now. Their last readings stand for %.0f minutes.",
			now.OfflineDevices, now.Devices, now.OfflineKW, reading.ValidFor.Minutes())
	}
	return c.Print(load, func(t *cli.Table) {
		t.Row("TIME", "LOAD", "COOLING", "MEAN TEMPERATURE", "DEVICES", "STALE LOAD", "STALE DEVICES")
		for _, rollup := range load.Rollups {
			when := cli.Timestamp(rollup.Start)
			if rollup.MissingUnits > 0 {
				when += " (incomplete)"
			}
			describeRollup(t, when, rollup)
		}
		describeRollup(t, "now", load.Now)
	})
}

func describeRollup(t *cli.Table, when string, r api.Rollup) {
	ifReported := func(m api.Measure, text string) string {
		if m.Count == 0 {
			return "-"
		}
		return text
	}
	t.Row(when,
		ifReported(r.PowerKW, fmt.Sprintf("%.1f kW", r.PowerKW.Sum)),
		ifReported(r.Cooling, fmt.Sprintf("%.0f%%", 100*r.Cooling.Mean)),
		ifReported(r.Temperature, cli.BothScales(r.Temperature.Mean, cli.FreezingF)),
		r.Devices,
		ifReported(r.PowerKW, fmt.Sprintf("%.1f kW", r.StaleKW)),
		r.StaleDevices)
}
