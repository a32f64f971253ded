package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

const recentCommands = 10

type devicesCommands struct {
	Import   devicesImportCommand   `cmd:"" help:"Enroll and edit devices from a file: all rows or none."`
	List     devicesListCommand     `cmd:"" help:"List devices, in the order of enrollment."`
	Show     devicesShowCommand     `cmd:"" help:"Show a device, its latest commands and its trace."`
	Readings devicesReadingsCommand `cmd:"" help:"List a device's readings, oldest first."`
	Export   devicesExportCommand   `cmd:"" help:"Write devices to a CSV or XLSX file that imports back unchanged."`

	deviceCareCommands
}

type deviceFilterFlags struct {
	HousingUnit  string `placeholder:"ID" help:"Only those in a housing unit."`
	Neighborhood string `placeholder:"ID" help:"Only those in a neighborhood."`
	Feeder       string `placeholder:"ID" help:"Only those on a feeder."`
	Tag          string `placeholder:"TAG" help:"Only those with a tag."`
	Gateway      string `placeholder:"ID" help:"Only those behind a gateway."`
	Search       string `placeholder:"TEXT" help:"Only those whose id or housing unit contains this."`
	Online       *bool  `negatable:"offline" help:"Only those that are connected, or are not."`
	Exempt       *bool  `negatable:"" help:"Only those that are exempt, or are not."`
	Deactivated  *bool  `negatable:"" help:"Only those that are deactivated, or are not."`
	Flagged      *bool  `negatable:"" help:"Only those with a message in the last week that was not wholly understood, or with none."`
}

func (f deviceFilterFlags) filter() api.DeviceFilter {
	return api.DeviceFilter{
		HousingUnit: f.HousingUnit, Neighborhood: f.Neighborhood, Feeder: f.Feeder, Tag: f.Tag, Gateway: f.Gateway,
		Search: f.Search, Online: eitherWay(f.Online), Exempt: eitherWay(f.Exempt), Deactivated: eitherWay(f.Deactivated),
		Flagged: eitherWay(f.Flagged),
	}
}

type devicesListCommand struct {
	deviceFilterFlags
	Limit uint `help:"The most to list; all by default."`
	clientFlags
}

func (c *devicesListCommand) Run(ctx context.Context) error {
	devices, err := firstOf(c.client().Devices(ctx, c.filter()), c.Limit)
	if err != nil {
		return err
	}
	return c.print(listing[api.Device]{devices}, func(t *table) {
		t.row("ID", "STATUS", "HOUSING UNIT", "NEIGHBORHOOD", "FEEDER", "RATED kW", "TAGS")
		for _, d := range devices {
			t.row(d.ID, describeStatus(d), d.HousingUnit, d.Neighborhood, d.Feeder, d.RatedKW, strings.Join(d.Tags, ", "))
		}
	})
}

func eitherWay(flag *bool) string {
	if flag == nil {
		return ""
	}
	return strconv.FormatBool(*flag)
}

func describeStatus(d api.Device) string {
	status := "offline"
	if d.Online {
		status = "online"
	}
	if d.Exempt {
		status += ", exempt"
	}
	if d.Revoked {
		status += ", revoked"
	}
	if d.Deactivated {
		status += ", deactivated"
	}
	if d.Flagged > 0 {
		status += fmt.Sprintf(", %d flagged", d.Flagged)
	}
	return status
}

type devicesShowCommand struct {
	ID string `arg:"" help:"The device's id."`
	clientFlags
}

func (c *devicesShowCommand) Run(ctx context.Context) (err error) {
	client := c.client()
	var shown struct {
		api.Device
		Commands []api.DeviceCommand `json:"commands"`
		Trace    []device.TraceEvent `json:"trace"`
	}
	if shown.Device, err = client.Device(ctx, c.ID); err != nil {
		return err
	}
	if shown.Commands, err = api.Collect(client.DeviceCommands(ctx, c.ID), recentCommands); err != nil {
		return err
	}
	if shown.Trace, err = api.Collect(client.Trace(ctx, c.ID), 0); err != nil {
		return err
	}
	return c.print(shown, func(t *table) {
		describeDevice(t, shown.Device)
		t.section(len(shown.Commands), "COMMAND", "SENT", "NAME", "STATE", "REPLY")
		for _, command := range shown.Commands {
			t.row(command.ID, command.CreatedAt, describeName(command.Terms), command.State, describeReply(command.Outcome))
		}
		t.section(len(shown.Trace), "TIME", "EVENT", "DETAIL")
		for _, event := range shown.Trace {
			t.row(event.At, event.Kind, event.Detail)
		}
	})
}

func describeDevice(t *table, d api.Device) {
	t.row("ID", d.ID)
	t.row("Status", describeStatus(d))
	t.field("Housing unit", d.HousingUnit)
	t.field("Neighborhood", d.Neighborhood)
	t.field("Feeder", d.Feeder)
	t.field("Gateway", d.Gateway)
	t.row("Rated", fmt.Sprintf("%v kW", d.RatedKW))
	t.field("Tags", strings.Join(d.Tags, ", "))
	for _, name := range slices.Sorted(maps.Keys(d.Attributes)) {
		t.row(name, d.Attributes[name])
	}
	t.row("Slot", d.Slot)
	t.field("Node", d.Node)
	t.row("Scale unit", d.ScaleUnit)
	t.row("Enrolled", d.EnrolledAt)
}

type devicesReadingsCommand struct {
	ID   string    `arg:"" help:"The device's id."`
	From time.Time `type:"time" placeholder:"TIME" help:"The earliest RFC 3339 time; by default a day before --to."`
	To   time.Time `type:"time" placeholder:"TIME" help:"The RFC 3339 time to stop before; by default now."`
	clientFlags
}

func (c *devicesReadingsCommand) Run(ctx context.Context) error {
	readings := c.client().Readings(ctx, c.ID, api.Period{From: c.From, To: c.To})
	return printEach(c.outputFlag, readings, describeReading, "TIME", "TEMPERATURE", "OTHER FIELDS")
}

func describeReading(r api.Reading) []any {
	var temperature string
	var others []string
	for _, name := range slices.Sorted(maps.Keys(r)) {
		value := string(r[name])
		if celsius, err := strconv.ParseFloat(value, 64); name == "temperature" && err == nil && !strings.Contains(string(r["implausible"]), `"temperature"`) {
			temperature = bothScales(celsius, freezingF)
		} else if name != "time" && name != "received_at" {
			others = append(others, name+"="+value)
		}
	}
	return []any{strings.Trim(string(r["time"]), `"`), temperature, strings.Join(others, " ")}
}
