package main

import (
	"log/slog"
	"os"
)

// serverCommands are the subcommands that run a server or devices.
type serverCommands struct {
	Demo  demoCommand  `cmd:"" help:"Run a server with a simulated fleet on a hot afternoon."`
	Serve serveCommand `cmd:"" help:"Run a server."`
	Sim   simCommand   `cmd:"" help:"Simulate air conditioners."`

	Agent   agentCommand   `cmd:"" help:"Be a device that runs a program for each command."`
	Gateway gatewayCommand `cmd:"" help:"Connect CoAP devices to a server."`

	Migrate migrateCommand `cmd:"" help:"Move a single machine's data into PostgreSQL."`

	backupCommands
}

func newLogger(level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
}
