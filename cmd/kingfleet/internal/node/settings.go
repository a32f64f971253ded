package node

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/store/postgres"
)

const (
	alertSettingsDiffer alert.Kind = "settings_differ"
	alertSessionTimeout alert.Kind = "session_timeout"
)

// sharedSettings are those on which the nodes of a cluster must agree, or what
// happens would depend on which node owns a slot. Each is tagged with its flag.
type sharedSettings struct {
	ScaleUnitSize    int               `json:"scale-unit-size"`
	UnitDatabases    []fleet.ScaleUnit `json:"unit-database"` // package postgres checks where the URLs lead
	CommandRetention fleet.Duration    `json:"command-retention"`
	AuditRetention   fleet.Duration    `json:"audit-retention"`
	ReadingRetention fleet.Duration    `json:"reading-retention"`
	RunRetention     fleet.Duration    `json:"run-retention"`
	RollupWindow     fleet.Duration    `json:"rollup-window"`
	ResendAfter      fleet.Duration    `json:"resend-after"`
	ReportInterval   fleet.Duration    `json:"report-interval"`
	ActivationTTL    fleet.Duration    `json:"activation-ttl"`
	SessionTimeout   fleet.Duration    `json:"session-timeout"`

	AlertWebhook       string         `json:"alert-webhook"`
	AlertWebhookSecret string         `json:"alert-webhook-secret"`
	ScriptDatabases    []string       `json:"script-database"`
	ScriptSecrets      string         `json:"script-secret"`
	AllowNetworks      []netip.Prefix `json:"allow-network"`
	DenyNetworks       []netip.Prefix `json:"deny-network"`

	EventTimePerDay  fleet.Duration `json:"event-time-per-day"`
	MaxEmergency     fleet.Duration `json:"max-emergency"`
	MaxCeiling       float64        `json:"max-ceiling"`
	EventsPerSeason  int            `json:"events-per-season"`
	OptOutsPerSeason int            `json:"opt-outs-per-season"`
}

func (c *Config) shared() sharedSettings {
	jobs := c.Scheduler
	return sharedSettings{
		ScaleUnitSize:    c.ScaleUnitSize,
		UnitDatabases:    slices.Sorted(maps.Keys(c.UnitDatabases)),
		CommandRetention: fleet.Duration(c.CommandRetention),
		AuditRetention:   fleet.Duration(c.AuditRetention),
		ReadingRetention: fleet.Duration(c.ReadingRetention),
		RunRetention:     fleet.Duration(jobs.RunRetention),
		RollupWindow:     fleet.Duration(c.RollupWindow),
		ResendAfter:      fleet.Duration(c.ResendAfter),
		ReportInterval:   fleet.Duration(c.WaysIn.ReportInterval),
		ActivationTTL:    fleet.Duration(c.WaysIn.ActivationTTL),
		SessionTimeout:   fleet.Duration(c.Cluster.SessionTimeout),

		AlertWebhook:       digest(jobs.AlertWebhook),
		AlertWebhookSecret: digest(jobs.AlertWebhookSecret),
		ScriptDatabases:    slices.Sorted(maps.Keys(jobs.Databases)),
		ScriptSecrets:      digest(jobs.Secrets),
		AllowNetworks:      slices.SortedFunc(slices.Values(jobs.AllowNetworks), netip.Prefix.Compare),
		DenyNetworks:       slices.SortedFunc(slices.Values(jobs.DenyNetworks), netip.Prefix.Compare),

		EventTimePerDay:  fleet.Duration(c.Limits.PerDay),
		MaxEmergency:     fleet.Duration(c.Limits.Emergency),
		MaxCeiling:       c.Limits.CeilingC,
		EventsPerSeason:  c.Events.EventsPerSeason,
		OptOutsPerSeason: c.Events.OptOutsPerSeason,
	}
}

// digest stands for a secret. It is too short to confirm a guess.
func digest(secret any) string {
	sum := sha256.Sum256(fmt.Append(nil, secret))
	return fmt.Sprintf("digest %x", sum[:2])
}

func (s sharedSettings) byFlag() (flags map[string]json.RawMessage) {
	encoded, _ := json.Marshal(s) // always encodes, and decodes
	_ = json.Unmarshal(encoded, &flags)
	return flags
}

// disagreements describes, for each other node that differs from self, how. agreed says whether any does not.
func disagreements(self postgres.Peer, peers map[string]postgres.Peer) (all []string, agreed bool) {
	for _, name := range slices.Sorted(maps.Keys(peers)) {
		if name == self.Name {
			continue
		}
		before := len(all)
		for _, flag := range slices.Sorted(maps.Keys(self.Settings)) {
			if theirs, known := peers[name].Settings[flag]; known && !bytes.Equal(theirs, self.Settings[flag]) {
				all = append(all, fmt.Sprintf("--%s is %s on %s and %s on %s", flag, self.Settings[flag], self.Name, theirs, name))
			}
		}
		agreed = agreed || len(all) == before
	}
	return all, agreed
}

// refuseOtherSettings keeps a forgotten flag from, say, cutting the retention of a whole cluster.
// While settings are being changed, a node may have either the old or the new.
func (n *Node) refuseOtherSettings(ctx context.Context) error {
	peers, err := n.stores.roll.Peers(ctx, rollLapse)
	if differences, agreed := disagreements(postgres.Peer{Name: n.name, Settings: n.config.shared().byFlag()}, peers); len(differences) > 0 && !agreed {
		return fmt.Errorf("%s; give this node the cluster's settings or, to change them, start it with --new-settings and then restart the others",
			strings.Join(differences, ", "))
	}
	return err
}

// watchSettings tells of the nodes that differ from this one, and of a ZooKeeper that overrules it.
func (n *Node) watchSettings(ctx context.Context, k *ringKeeper) error {
	self, asked := postgres.Peer{Name: n.name, Settings: k.settings}, n.config.Cluster.SessionTimeout
	differ, overruled := n.newAlarm(alertSettingsDiffer, "the nodes' settings"), n.newAlarm(alertSessionTimeout, "ZooKeeper")
	return n.repeat(ctx, "compare settings", rollInterval, func() error {
		if peers := k.peers.Load(); peers != nil {
			if differences, _ := disagreements(self, *peers); len(differences) > 0 {
				differ.raise(ctx, "%s; restart the nodes with the same settings", strings.Join(differences, ", "))
			}
		}
		if granted := k.membership.SessionTimeout(); granted != 0 && granted.Milliseconds() != asked.Milliseconds() {
			overruled.raise(ctx, "--session-timeout is %v, but ZooKeeper grants %v; give that, or change its minSessionTimeout and maxSessionTimeout", asked, granted)
		}
		return nil
	})
}
