package main

import (
	"context"
	"log/slog"
	"os"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/cli"
	"github.com/kingfleet/kingfleet/cmd/kingfleet/internal/node"
	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
)

type serveCommand struct {
	Config configFile `env:"KINGFLEET_CONFIG" placeholder:"FILE" help:"A YAML file with any of these settings. Flags and variables win over it."`
	Check  bool       `help:"Check the settings and exit. It opens no store and takes no address."`

	DataDir    string     `env:"KINGFLEET_DATA_DIR" default:"./data" help:"Where a single machine keeps its state."`
	HTTP       string     `env:"KINGFLEET_HTTP" default:"127.0.0.1:8080" help:"The address of the API, and of devices over HTTP and WebSocket."`
	MQTT       string     `env:"KINGFLEET_MQTT" default:"127.0.0.1:1883" help:"The address for MQTT without TLS. Empty turns it off."`
	AdminToken string     `env:"KINGFLEET_ADMIN_TOKEN" placeholder:"TOKEN" help:"Sets the administrator's token. Without it, the first run prints one."`
	LogLevel   slog.Level `env:"KINGFLEET_LOG_LEVEL" default:"info" help:"debug, info, warn or error."`
	LogFormat  string     `env:"KINGFLEET_LOG_FORMAT" enum:"text,json" default:"text" help:"text or json."`

	ScaleUnitSize    int           `env:"KINGFLEET_SCALE_UNIT_SIZE" default:"50000" help:"Devices whose readings are kept together."`
	CommandRetention time.Duration `env:"KINGFLEET_COMMAND_RETENTION" default:"2160h" help:"How long finished commands are kept."`
	AuditRetention   time.Duration `env:"KINGFLEET_AUDIT_RETENTION" default:"17520h" help:"How long the audit log is kept."`
	ReadingRetention time.Duration `env:"KINGFLEET_READING_RETENTION" default:"2160h" help:"How long readings are kept."`
	RollupWindow     time.Duration `env:"KINGFLEET_ROLLUP_WINDOW" default:"15m" help:"The span of one rollup."`
	ResendAfter      time.Duration `env:"KINGFLEET_RESEND_AFTER" default:"20s" help:"How long a command waits for its PUBACK before it is sent again."`

	Transports transportFlags `embed:"" group:"TLS and provisioning"`
	Cluster    clusterFlags   `embed:"" group:"Cluster"`
	Scheduler  schedulerFlags `embed:"" group:"Jobs"`
	Limits     limitFlags     `embed:"" group:"Limits that protect each home"`
}

type clusterFlags struct {
	Postgres       string                     `env:"KINGFLEET_POSTGRES" placeholder:"URL" help:"Keep state in this PostgreSQL database."`
	UnitDatabase   map[fleet.ScaleUnit]string `env:"KINGFLEET_UNIT_DATABASE" placeholder:"UNIT=URL" help:"Keep a scale unit's readings in a database of its own."`
	Zookeeper      string                     `env:"KINGFLEET_ZOOKEEPER" placeholder:"HOST:PORT,...[/CHROOT]" help:"Find services here and, with --postgres, the other nodes."`
	ZookeeperAuth  string                     `env:"KINGFLEET_ZOOKEEPER_AUTH" placeholder:"USER:PASSWORD" help:"Digest credentials for ZooKeeper."`
	SessionTimeout time.Duration              `env:"KINGFLEET_SESSION_TIMEOUT" default:"6s" help:"How long a silent node keeps its slots."`
	NodeName       string                     `env:"KINGFLEET_NODE_NAME" placeholder:"NAME" help:"This node's name, unique in its cluster."`
	Peer           string                     `env:"KINGFLEET_PEER" placeholder:"ADDR" help:"The address for devices that other nodes relay."`
	PeerAdvertised string                     `env:"KINGFLEET_PEER_ADVERTISED" placeholder:"ADDR" help:"The address that other nodes dial, if it is not --peer."`
	NewSettings    bool                       `env:"KINGFLEET_NEW_SETTINGS" help:"Join though the other nodes' settings differ, in order to change them."`
}

func (c *serveCommand) Run(ctx context.Context) error {
	config := c.config()
	if c.Check {
		return check(config)
	}
	if err := config.Validate(); err != nil {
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
	return node.Config{
		HTTP:          c.HTTP,
		MQTT:          c.MQTT,
		DataDir:       c.DataDir,
		Postgres:      c.Cluster.Postgres,
		UnitDatabases: c.Cluster.UnitDatabase,
		AdminToken:    c.AdminToken,
		Cluster: node.ClusterConfig{
			ZooKeeper:      c.Cluster.Zookeeper,
			ZooKeeperAuth:  c.Cluster.ZookeeperAuth,
			SessionTimeout: c.Cluster.SessionTimeout,
			Name:           c.Cluster.NodeName,
			Peer:           c.Cluster.Peer,
			PeerAdvertised: c.Cluster.PeerAdvertised,
			NewSettings:    c.Cluster.NewSettings,
		},
		Transports:       c.Transports.config(),
		Scheduler:        c.Scheduler.config(),
		Events:           c.Limits.events(),
		Limits:           c.Limits.guard(),
		ScaleUnitSize:    c.ScaleUnitSize,
		CommandRetention: c.CommandRetention,
		AuditRetention:   c.AuditRetention,
		ReadingRetention: c.ReadingRetention,
		RollupWindow:     c.RollupWindow,
		ResendAfter:      c.ResendAfter,
		Log:              c.logger(),
	}
}

func (c *serveCommand) logger() *slog.Logger {
	if c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: c.LogLevel}))
	}
	return newLogger(c.LogLevel)
}

func newLogger(level slog.Level) *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
}
