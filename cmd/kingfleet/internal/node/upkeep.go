package node

import (
	"context"
	"errors"
	"time"

	"github.com/kingfleet/kingfleet/internal/cluster"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/service/retention"
	"github.com/kingfleet/kingfleet/internal/service/settings"
)

const (
	// importLifetime is the age at which a staged import counts as abandoned.
	importLifetime = 6 * time.Hour

	// erasureDelay lets the readings that were on their way at a deletion be stored first.
	erasureDelay = 30 * time.Second

	// deviceChangesKept is how far a node may fall behind before it has to load the whole fleet.
	deviceChangesKept = 100_000
)

// followDevices keeps the registry up to date with other nodes' edits.
func (n *Node) followDevices(ctx context.Context) error {
	return n.repeat(ctx, "read the changes to devices", cluster.PollInterval, func() error {
		_, err := n.registry.Sync(ctx)
		return err
	})
}

func (n *Node) expire(ctx context.Context) error {
	return n.repeat(ctx, "expire commands", cluster.PollInterval, func() error {
		if !n.isHousekeeper() {
			return nil
		}
		return n.stores.core.ExpireCommands(ctx, time.Now())
	})
}

func (n *Node) giveSettingsBack(ctx context.Context) error {
	giver := settings.Giver{
		Service: settings.Service{Control: n.control, Registry: n.registry, Store: n.stores.core, Readings: n.stores.telemetry},
		Debts:   n.stores.core, Lease: n.housekeeping, Log: n.config.Log,
	}
	return giver.Run(ctx)
}

func (n *Node) prune(ctx context.Context) error {
	interval := min(n.config.CommandRetention, n.config.AuditRetention, retention.CheckInterval)
	return n.repeat(ctx, "remove what is past its retention", interval, func() error {
		if !n.isHousekeeper() {
			return nil
		}
		err := n.retention.Check(ctx)
		now := n.retention.Now()
		return errors.Join(err,
			n.control.PruneCommands(ctx, now, n.config.CommandRetention),
			n.stores.core.PruneAudit(ctx, now.Add(-n.config.AuditRetention)),
			n.stores.core.PruneCredentials(ctx, now),
			n.stores.core.PruneActivations(ctx, now),
			n.stores.core.PruneDeviceChanges(ctx, deviceChangesKept),
			n.control.SpreadExemptions(ctx),
			n.control.EraseDeleted(ctx, n.stores.telemetry, time.Now().Add(-erasureDelay)),
			n.stores.core.DiscardImports(ctx, now.Add(-importLifetime)),
		)
	})
}

// housekeeping returns a lease if the work needed once in a cluster falls to this node.
func (n *Node) housekeeping() (fleet.Lease, bool) { return n.slots.Lease(fleet.HousekeepingSlot) }

func (n *Node) isHousekeeper() bool {
	_, ok := n.housekeeping()
	return ok
}

// repeat does a chore at an interval until ctx ends, and logs when it starts to fail.
func (n *Node) repeat(ctx context.Context, what string, interval time.Duration, chore func() error) error {
	failing := false
	for tick := time.Tick(interval); ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return nil
		}
		err := chore()
		if err != nil && !failing && ctx.Err() == nil {
			n.config.Log.Error("cannot "+what+"; still trying", "error", err)
		}
		failing = err != nil
	}
}
