package main

import (
	"net/netip"
	"time"

	"github.com/kingfleet/kingfleet/internal/node"
	"github.com/kingfleet/kingfleet/scheduler/script"
)

// schedulerCommands are the subcommands that the scheduler starts by itself.
type schedulerCommands struct {
	ScriptWorker scriptWorkerCommand `cmd:"" hidden:""`
}

type scriptWorkerCommand struct{}

func (scriptWorkerCommand) Run() error { return script.ServeWorker() }

// schedulerFlags are the flags of serve for jobs, scripts and alerts.
type schedulerFlags struct {
	AlertWebhook       string            `env:"KINGFLEET_ALERT_WEBHOOK" placeholder:"URL" help:"Post alerts here."`
	AlertWebhookSecret string            `env:"KINGFLEET_ALERT_WEBHOOK_SECRET" placeholder:"SECRET" help:"Sign each post with this."`
	RunRetention       time.Duration     `env:"KINGFLEET_RUN_RETENTION" default:"2160h" help:"How long runs and alerts are kept."`
	ScriptWorkers      int               `env:"KINGFLEET_SCRIPT_WORKERS" default:"16" help:"Scripts that may run at once."`
	ScriptDatabase     map[string]string `env:"KINGFLEET_SCRIPT_DATABASE" placeholder:"NAME=URL" help:"A PostgreSQL database that scripts may open by name."`
	ScriptSecret       map[string]string `env:"KINGFLEET_SCRIPT_SECRET" placeholder:"NAME=VALUE" help:"A secret that scripts may read by name. It is masked in what they leave."`
	AllowNetwork       []netip.Prefix    `env:"KINGFLEET_ALLOW_NETWORK" placeholder:"CIDR" help:"Let jobs and the alert webhook call only these networks."`
	DenyNetwork        []netip.Prefix    `env:"KINGFLEET_DENY_NETWORK" placeholder:"CIDR" help:"Never let jobs or the alert webhook call these networks."`
}

func (f schedulerFlags) config() node.SchedulerConfig {
	return node.SchedulerConfig{
		WorkerArgs:         []string{"script-worker"},
		Workers:            f.ScriptWorkers,
		Databases:          f.ScriptDatabase,
		Secrets:            f.ScriptSecret,
		AllowNetworks:      f.AllowNetwork,
		DenyNetworks:       f.DenyNetwork,
		AlertWebhook:       f.AlertWebhook,
		AlertWebhookSecret: f.AlertWebhookSecret,
		RunRetention:       f.RunRetention,
	}
}
