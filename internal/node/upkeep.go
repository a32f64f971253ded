package node

import (
	"context"
	"errors"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/ownership"
)

const (
	maxPruneInterval = time.Minute

	// importLifetime is the age at which a staged import counts as abandoned.
	importLifetime = 6 * time.Hour

	// erasureDelay lets the readings that were on their way at a deletion be stored first.
	erasureDelay = 30 * time.Second

	// deviceChangesKept is how far a node may fall behind before it has to load the whole fleet.
	deviceChangesKept = 100_000
)

// followDevices keeps the registry up to date with other nodes' edits.
func (n *Node) followDevices(ctx context.Context) error {
	return n.repeat(ctx, "read the changes to devices", ownership.PollInterval, func() error {
		_, err := n.registry.Sync(ctx)
		return err
	})
}

func (n *Node) expire(ctx context.Context) error {
	return n.repeat(ctx, "expire commands", ownership.PollInterval, func() error {
		if !n.isHousekeeper() {
			return nil
		}
		return n.stores.core.ExpireCommands(ctx, time.Now())
	})
}

func (n *Node) prune(ctx context.Context) error {
	retention := n.config.CommandRetention
	return n.repeat(ctx, "remove what is past its retention", min(retention, n.config.AuditRetention, maxPruneInterval), func() error {
		if !n.isHousekeeper() {
			return nil
		}
		return errors.Join(
			n.stores.core.PruneCommands(ctx, time.Now().Add(-retention)),
			n.stores.core.PruneAudit(ctx, time.Now().Add(-n.config.AuditRetention)),
			n.stores.core.PruneCredentials(ctx, time.Now()),
			n.stores.core.PruneActivations(ctx, time.Now()),
			n.stores.core.PruneDeviceChanges(ctx, deviceChangesKept),
			n.control.SpreadExemptions(ctx),
			n.control.EraseDeleted(ctx, n.stores.telemetry, time.Now().Add(-erasureDelay)),
			n.stores.core.DiscardImports(ctx, time.Now().Add(-importLifetime)),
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
