package store

import (
	"context"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// A Session is what the broker keeps of a device or gateway between its MQTT connections.
type Session struct {
	Device fleet.DeviceNumber
	State  []byte // in the broker's own encoding
}

// Sessions keeps them where they never hold up a command.
type Sessions interface {
	// Sessions returns those that some devices have, in no set order.
	Sessions(ctx context.Context, devices []fleet.DeviceNumber) ([]Session, error)

	// SaveSessions replaces the sessions of some devices, each of which it names once.
	SaveSessions(ctx context.Context, sessions []Session) error
}
