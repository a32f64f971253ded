package node

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/kingfleet/kingfleet/console"
	"github.com/kingfleet/kingfleet/internal/control"
	"github.com/kingfleet/kingfleet/internal/service/backup"
	"github.com/kingfleet/kingfleet/internal/store/bolt"
	"github.com/kingfleet/kingfleet/internal/store/postgres"
)

// addBackups adds backups to the node's API, and the reminder of a hold to its services.
func (n *Node) addBackups(api *console.Config) {
	api.Backup = n.stores.backup
	n.services = append(n.services, n.recallHold)
}

func snapshotsOf(core *bolt.Store, readings *bolt.Readings) func() (console.Snapshot, error) {
	return func() (console.Snapshot, error) { return backup.Take(core, readings) }
}

// holdIfFromDump comes before a node serves, so that no one need remember it after pg_restore.
func holdIfFromDump(ctx context.Context, core *postgres.Store) error {
	restored, err := core.FromDump(ctx)
	if restored {
		_, err = holdDatabase(ctx, core)
	}
	return err
}

// HoldDatabase does for a database that was brought back from its files what a
// node does by itself for one from a dump. No node may be running on it.
func HoldDatabase(ctx context.Context, url string) (control.Hold, error) {
	core, err := postgres.Open(ctx, url)
	if err != nil {
		return control.Hold{}, err
	}
	defer core.Close()
	if peers, err := core.Peers(ctx, rollLapse); err != nil || len(peers) > 0 {
		return control.Hold{}, cmp.Or(err, fmt.Errorf("a cluster is using this database; stop its nodes and wait %v", rollLapse))
	}
	return holdDatabase(ctx, core)
}

func holdDatabase(ctx context.Context, core *postgres.Store) (control.Hold, error) {
	hold, err := control.BeginHold(ctx, core, time.Now())
	if err != nil {
		return hold, fmt.Errorf("put the restored database on hold: %w", err)
	}
	return hold, core.Adopt(ctx)
}

// recallHold reminds the operator at each start, for as long as anything is on hold.
func (n *Node) recallHold(ctx context.Context) error {
	if hold, err := n.control.Hold(ctx); err == nil && !hold.Empty() {
		n.config.Log.Warn("this server was restored from a backup; see kingfleet hold show, cancel what should not go on, then run kingfleet hold release --all",
			"commands", hold.Commands, "events", len(hold.Events), "jobs", hold.Jobs)
	}
	return nil
}
