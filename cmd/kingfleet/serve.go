package main

import (
	"context"
	"log/slog"
	"os"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/node"
	"github.com/kingfleet/kingfleet/internal/api"
)

type serveCommand struct {
	Config configFile `env:"KINGFLEET_CONFIG" placeholder:"FILE" help:"A YAML file with any of these settings. Flags and variables win over it."`
	Check  bool       `help:"Check the settings and exit. It opens no store and takes no address."`

	Node      node.Config    `embed:""`
	Scheduler schedulerFlags `embed:"" group:"Jobs"`
	Limits    limitFlags     `embed:"" group:"Limits that protect each home"`
}

func (c *serveCommand) Run(ctx context.Context) error {
	config := c.config()
	if c.Check {
		return check(config)
	}
	if err := config.FirstFault(); err != nil {
		return cli.Usagef("%w", err)
	}
	// The collector and imports keep within the container's memory, or the machine's, unless GOMEMLIMIT says otherwise.
	if _, err := memlimit.Set(memlimit.WithProvider(memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem))); err != nil {
		config.Log.Warn("cannot learn how much memory there is; set GOMEMLIMIT", "error", err)
	}
	server, err := node.Open(ctx, config)
	if err != nil {
		return err
	}
	if code := server.Welcome.SetUpCode; code != "" {
		cli.Notef("Open this link within an hour to create the first administrator. It works once:\n\n  %s%s%s\n", server.URL(), api.LinkPath, code)
	}
	if token := server.Welcome.Token; token != "" {
		cli.Notef("This is the administrator's token. It is shown only once:\n\n  export KINGFLEET_URL=%s KINGFLEET_TOKEN=%s\n", server.URL(), token)
	}
	config.Log.Info("serving", "http", server.HTTPAddr(), "mqtt", server.MQTTAddr(), "mqtts", server.MQTTSAddr())
	return server.Run(ctx)
}

func (c *serveCommand) config() node.Config {
	config := c.Node
	config.Scheduler, config.Limits, config.Events = c.Scheduler.config(), c.Limits.guard(), c.Limits.events()
	config.Log = newLogger(config.LogLevel)
	if config.LogFormat == "json" {
		config.Log = slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: config.LogLevel}))
	}
	return config
}

func newLogger(level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
}
