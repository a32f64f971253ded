package node

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/guard"
	"github.com/kingfleet/kingfleet/internal/service/demand"
	"github.com/kingfleet/kingfleet/internal/service/rollup"
	"github.com/kingfleet/kingfleet/scheduler"
)

// Config describes one server. Package main has the defaults.
type Config struct {
	HTTP, MQTT string // addresses to listen on

	// State is in PostgreSQL if Postgres is set, and in DataDir if not.
	DataDir  string
	Postgres string
	// UnitDatabases places some scale units' readings in databases of their own.
	UnitDatabases map[fleet.ScaleUnit]string

	// AdminToken replaces the administrator's token, if it is set.
	AdminToken string

	Transports Transports
	Cluster    ClusterConfig
	Scheduler  scheduler.Settings
	Limits     guard.Limits
	Events     demand.Limits

	ScaleUnitSize    int
	CommandRetention time.Duration
	AuditRetention   time.Duration
	ReadingRetention time.Duration
	RollupWindow     time.Duration
	ResendAfter      time.Duration

	Log *slog.Logger
}

// ClusterConfig says how a node finds the others. ZooKeeper without PostgreSQL
// makes no cluster; it serves namespaces only.
type ClusterConfig struct {
	ZooKeeper      string
	ZooKeeperAuth  string
	SessionTimeout time.Duration
	Name           string
	Peer           string // the address to listen on for relayed devices
	PeerAdvertised string // the address that other nodes dial, if it differs
	NewSettings    bool   // lets the node join others whose sharedSettings differ
}

func (c *Config) clustered() bool { return c.Postgres != "" && c.Cluster.ZooKeeper != "" }

// Validate reports the first setting that cannot work, by the name of its flag.
func (c *Config) Validate() error {
	for flag, value := range map[string]time.Duration{
		"--command-retention": c.CommandRetention,
		"--audit-retention":   c.AuditRetention,
		"--reading-retention": c.ReadingRetention,
		"--resend-after":      c.ResendAfter,
		"--run-retention":     c.Scheduler.RunRetention,
	} {
		if value <= 0 {
			return fmt.Errorf("%s is %v; give a length of time above zero", flag, value)
		}
	}
	if err := rollup.ValidateWindow(c.RollupWindow); err != nil {
		return fmt.Errorf("--rollup-window: %w", err)
	}
	if err := cmp.Or(validateLimits(c.Limits), validateEventLimits(c.Events), c.validateTransports(), c.checkPlaintext()); err != nil {
		return err
	}
	peerHost, _, _ := net.SplitHostPort(c.Cluster.Peer)
	switch {
	case c.HTTP == "" || c.MQTT == "" && c.Transports.MQTTS == "":
		return errors.New("--http needs an address, such as 127.0.0.1:8080, and so does --mqtt or --mqtts")
	case c.ScaleUnitSize < 1:
		return fmt.Errorf("--scale-unit-size is %d; give a number of devices, such as 50000", c.ScaleUnitSize)
	case len(c.UnitDatabases) > 0 && c.Postgres == "":
		return errors.New("--unit-database needs --postgres")
	case !c.clustered():
		return nil
	case c.Cluster.Name == "":
		return errors.New("a node of a cluster needs a name of its own; give --node-name")
	case c.Cluster.Peer == "":
		return errors.New("a node of a cluster needs an address at which the others reach it; give --peer, such as 10.0.0.5:1884")
	case c.Cluster.PeerAdvertised == "" && (peerHost == "" || net.ParseIP(peerHost).IsUnspecified()):
		return fmt.Errorf("other nodes cannot dial --peer %s; name this machine's address there, or in --peer-advertised", c.Cluster.Peer)
	}
	return nil
}

func validateLimits(limits guard.Limits) error {
	switch {
	case limits.PerDay <= 0:
		return fmt.Errorf("--event-time-per-day is %v; give a length of time above zero, such as 6h", limits.PerDay)
	case limits.Emergency <= 0:
		return fmt.Errorf("--max-emergency is %v; give a length of time above zero, such as 24h", limits.Emergency)
	case !(16 <= limits.CeilingC && limits.CeilingC <= 40):
		return fmt.Errorf("--max-ceiling is %v; give a number of °C from 16 to 40, such as 32", limits.CeilingC)
	}
	return nil
}

func validateEventLimits(limits demand.Limits) error {
	switch {
	case limits.EventsPerSeason < 1:
		return fmt.Errorf("--events-per-season is %d; give 1 or more", limits.EventsPerSeason)
	case limits.OptOutsPerSeason < 1:
		return fmt.Errorf("--opt-outs-per-season is %d; give 1 or more", limits.OptOutsPerSeason)
	}
	return nil
}
