package node

import (
	"context"
	"fmt"
	"time"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet"
)

const (
	// ownFiles is room for the node's data files, script workers and API callers.
	ownFiles = 128

	raiseFileLimit = "raise it with ulimit -n, or LimitNOFILE in a systemd unit"

	openFilesInterval = time.Second
)

func checkOpenFileLimit() error {
	if limit := openFileLimit(); limit < ownFiles {
		return fmt.Errorf("the open-file limit is %d, and a server needs %d and one more for each device; %s", limit, ownFiles, raiseFileLimit)
	}
	return nil
}

// watchOpenFileLimit warns once, when the node's share of the fleet has outgrown the limit.
func (n *Node) watchOpenFileLimit(ctx context.Context) error {
	for range background.Ticks(ctx, openFilesInterval) {
		devices := n.registry.Enrolled().GetCardinality() * uint64(n.slots.Leases().Count()) / fleet.SlotCount
		if limit := openFileLimit(); limit < devices+ownFiles {
			n.config.Log.Warn("the open-file limit is too low for each device to have a connection of its own; "+raiseFileLimit,
				"limit", limit, "needed", devices+ownFiles)
			break
		}
	}
	return nil
}
