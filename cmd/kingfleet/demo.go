package main

import (
	"context"
	"os"

	"github.com/alecthomas/kong"

	"github.com/kingfleet/kingfleet/internal/demo"
)

type demoCommand struct {
	Devices int    `default:"1000" help:"How many air conditioners to simulate."`
	DataDir string `placeholder:"DIR" help:"Keep the demo's state here, rather than in a temporary folder."`
	HTTP    string `default:"127.0.0.1:8080" help:"The address of the API. If its port is taken, a free one is used."`
	MQTT    string `default:"127.0.0.1:1883" help:"The address for devices, likewise."`

	AllowPlaintext bool `env:"KINGFLEET_ALLOW_PLAINTEXT" help:"Let --http and --mqtt listen off loopback. The demo has no TLS."`
}

func (c *demoCommand) Validate() error {
	if c.Devices < 1 || c.Devices > demo.MaxDevices {
		return usagef("--devices is %d; give 1 to %d, as each takes two open files", c.Devices, demo.MaxDevices)
	}
	return nil
}

func (c *demoCommand) Run(ctx context.Context) error {
	var serve serveCommand
	if err := kong.ApplyDefaults(&serve); err != nil {
		return err
	}
	defaults := serve.config()
	// The environment may describe a real cluster, which the demo must not join.
	defaults.Postgres, defaults.UnitDatabases, defaults.Cluster.ZooKeeper = "", nil, ""
	defaults.WaysIn.TLSCert, defaults.WaysIn.TLSKey, defaults.WaysIn.MQTTS = "", "", ""
	defaults.WaysIn.AllowPlaintext = c.AllowPlaintext
	defaults.DataDir, defaults.HTTP, defaults.MQTT = c.DataDir, c.HTTP, c.MQTT
	return demo.Run(ctx, demo.Config{Node: defaults, Devices: c.Devices, Program: os.Args[0], Out: os.Stdout})
}
