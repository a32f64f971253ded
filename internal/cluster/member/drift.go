package member

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/cluster"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/store/postgres"
)

const (
	alertSettingsDiffer alert.Kind = "settings_differ"
	alertSessionTimeout alert.Kind = "session_timeout"
	alertClockSkew      alert.Kind = "clock_skew"

	maxClockSkew = 2 * time.Second
)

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

// RefuseOtherSettings keeps a forgotten flag from, say, cutting the retention of a whole cluster.
// While settings are being changed, a node may have either the old or the new.
func RefuseOtherSettings(ctx context.Context, db *postgres.Backend, name string, settings map[string]json.RawMessage) error {
	peers, err := db.Peers(ctx, Lapse)
	if differences, agreed := disagreements(postgres.Peer{Name: name, Settings: settings}, peers); len(differences) > 0 && !agreed {
		return fmt.Errorf("%s; give this node the cluster's settings or, to change them, start it with --new-settings and then restart the others",
			strings.Join(differences, ", "))
	}
	return err
}

// watchSettings tells of the nodes that differ from this one, and of a ZooKeeper that overrules it.
func (m *Member) watchSettings(ctx context.Context) {
	self, asked := postgres.Peer{Name: m.Self.Name, Settings: m.Settings}, m.ZooKeeper.SessionTimeout
	differ, overruled := cluster.NewAlarm(m.Store, m.Log, alertSettingsDiffer, "the nodes' settings"), cluster.NewAlarm(m.Store, m.Log, alertSessionTimeout, "ZooKeeper")
	for range background.Ticks(ctx, heartbeatInterval) {
		if peers := m.peers.Load(); peers != nil {
			if differences, _ := disagreements(self, *peers); len(differences) > 0 {
				differ.Raise(ctx, "%s; restart the nodes with the same settings", strings.Join(differences, ", "))
			}
		}
		if granted := m.membership.SessionTimeout(); granted != 0 && granted.Milliseconds() != asked.Milliseconds() {
			overruled.Raise(ctx, "--session-timeout is %v, but ZooKeeper grants %v; give that, or change its minSessionTimeout and maxSessionTimeout", asked, granted)
		}
	}
}

// watchSkew tells when this node's clock differs from the database's, which all nodes share.
func (m *Member) watchSkew(ctx context.Context) {
	alarm := cluster.NewAlarm(m.Store, m.Log, alertClockSkew, "the clock of "+m.Self.Name)
	failures := background.LogFailures(m.Log, "cannot compare clocks; still trying")
	for range background.Ticks(ctx, heartbeatInterval) {
		asked := time.Now()
		theirs, err := m.Database.Now(ctx)
		if skew := max(asked.Sub(theirs), time.Until(theirs)); err == nil && skew > maxClockSkew { // a slow answer adds none
			alarm.Raise(ctx, "the clocks of %s and PostgreSQL are %v apart, and jobs and expiry go by the nodes'; run NTP on both", m.Self.Name, skew.Round(time.Second))
		}
		failures.Note(ctx, err)
	}
}
