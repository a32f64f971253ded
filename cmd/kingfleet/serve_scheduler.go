package main

import "github.com/kingfleet/kingfleet/internal/node"

// schedulerCommands are the subcommands that the scheduler starts by itself.
type schedulerCommands struct{}

// schedulerFlags are the flags of serve for jobs, scripts and alerts.
type schedulerFlags struct{}

func (f schedulerFlags) config() node.SchedulerConfig { return node.SchedulerConfig{} }
