package store

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

// Provisioned is devices, and the entries and activations that they used up.
type Provisioned struct {
	Devices     []device.Device
	Entries     []device.AllowEntry
	Activations []device.Activation
}

// Provisioning keeps what lets devices enroll themselves.
type Provisioning interface {
	// SaveAllowEntries adds or overwrites a few thousand entries at most. It leaves a claimed one as it is.
	SaveAllowEntries(ctx context.Context, entries []device.AllowEntry) error

	// AllowEntries returns, by id, those that exist.
	AllowEntries(ctx context.Context, ids []string) (map[string]device.AllowEntry, error)

	// ListAllowEntries returns the entries whose ids come after one, in order.
	ListAllowEntries(ctx context.Context, after string, limit int) ([]device.AllowEntry, error)
	DeleteAllowEntry(ctx context.Context, id string) error

	// AddActivation fails with ErrStale if the code is taken.
	AddActivation(ctx context.Context, activation device.Activation) error

	// Activation returns the zero value if there is none.
	Activation(ctx context.Context, code device.UserCode) (device.Activation, error)

	// PruneActivations forgets those that expired before a time.
	PruneActivations(ctx context.Context, before time.Time) error

	// SaveProvisioned is SaveDevices, with the rest in the same transaction.
	SaveProvisioned(ctx context.Context, base fleet.Revision, provisioned Provisioned, now time.Time) error

	// RaiseAlert enters an incident that belongs to no job.
	RaiseAlert(ctx context.Context, incident alert.Alert) error
}
