package main

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	sim "github.com/kingfleet/kingfleet/firmware-sim"
)

type simCommand struct {
	Keys    string `required:"" placeholder:"FILE" help:"The keys file that an import wrote."`
	MQTT    string `default:"127.0.0.1:1883" help:"The server's address for devices."`
	Weather string `placeholder:"FILE" help:"An EPW weather file. The default is a built-in heat wave."`

	GatewayKeys string `and:"gateways" placeholder:"FILE" help:"The gateways' ids and keys, in the form of a keys file."`
	Assignments string `and:"gateways" placeholder:"FILE" help:"The import file. Devices with a gateway in it share that gateway's connection."`
	sheetFlags

	Start          time.Time     `format:"01-02T15:04" default:"07-23T16:00" help:"The month, day and time in the weather at which to begin."`
	Speed          float64       `default:"1" help:"How many times faster than real time the houses and the weather run."`
	ReportInterval time.Duration `default:"10m" help:"The time between a unit's readings while its state stays the same."`
	Seed           uint64        `default:"1" help:"Picks the houses, and which of them misbehave."`

	Offline float64 `placeholder:"SHARE" help:"The share of units, from 0 to 1, that come and go."`
	Decline float64 `placeholder:"SHARE" help:"The share that decline every shed."`
	Faulty  float64 `placeholder:"SHARE" help:"The share that accept every shed and do nothing."`
}

func (c *simCommand) Run(ctx context.Context) error {
	devices, err := c.readCredentials(c.Keys)
	if err != nil {
		return err
	}
	weather, err := sim.LoadWeather(c.Weather)
	if err != nil {
		return err
	}
	gateways, err := c.readGateways(devices)
	if err != nil {
		return err
	}
	return sim.Run(ctx, sim.Config{
		Broker:         c.MQTT,
		Devices:        devices,
		Gateways:       gateways,
		Weather:        weather,
		Start:          c.Start,
		Speed:          c.Speed,
		ReportInterval: c.ReportInterval,
		Seed:           c.Seed,
		Offline:        c.Offline,
		Decline:        c.Decline,
		Faulty:         c.Faulty,
		Ready:          func() { cli.Notef("Simulating %s. Ctrl-C stops.", cli.Plural(len(devices), "air conditioner")) },
		Log:            newLogger(slog.LevelInfo),
	})
}

// readGateways returns the gateways that have any of devices behind them.
func (c *simCommand) readGateways(devices []sim.Credential) ([]sim.Gateway, error) {
	if c.GatewayKeys == "" {
		return nil, nil
	}
	logins, err := c.readCredentials(c.GatewayKeys)
	if err != nil {
		return nil, err
	}
	assignments, err := c.readColumn(c.Assignments, "gateway")
	if err != nil {
		return nil, err
	}
	behind := make(map[string][]string)
	for _, d := range devices {
		if gateway := assignments[d.ID]; gateway != "" {
			behind[gateway] = append(behind[gateway], d.ID)
		}
	}
	var gateways []sim.Gateway
	for _, login := range logins {
		if ids := behind[login.ID]; ids != nil {
			gateways = append(gateways, sim.Gateway{Credential: login, Devices: ids})
			delete(behind, login.ID)
		}
	}
	if len(behind) > 0 {
		return nil, fmt.Errorf("%s names the gateway %q, which has no key in %s; add its row", c.Assignments, slices.Min(slices.Collect(maps.Keys(behind))), c.GatewayKeys)
	}
	if len(gateways) == 0 {
		return nil, fmt.Errorf("%s gives no gateway to any device in %s; fill its gateway column", c.Assignments, c.Keys)
	}
	return gateways, nil
}
