// Package control is the one door for changes to devices and commands. It
// validates a request, resolves it against the registry and stores it. The console
// says which roles reach which door; the rights to scripts and emergencies are checked here.
package control

import (
	"context"
	"sync"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/guard"
	"github.com/kingfleet/kingfleet/internal/registry"
	"github.com/kingfleet/kingfleet/internal/service/lockout"
	"github.com/kingfleet/kingfleet/internal/store"
)

type controlStore interface {
	store.Devices
	holdStore
	store.Provisioning
	AcceptCommand(ctx context.Context, submission store.Submission) (*command.Record, error)
	CancelCommand(ctx context.Context, id string, now time.Time) (*command.Record, error)
	SteerRollout(ctx context.Context, id string, action command.RolloutAction, now time.Time) (*command.Record, error)
	OptOut(ctx context.Context, id string, devices *roaring.Bitmap, now time.Time) error
	Command(ctx context.Context, id string) (*command.Record, error)
	CommandByIdempotencyKey(ctx context.Context, key string) (*command.Record, error)
	CommandsByTrait(ctx context.Context, query store.TraitQuery) ([]*command.Record, error)
	CommandChanges(ctx context.Context, after fleet.Revision) ([]*command.Record, fleet.Revision, error)
	PruneCommands(ctx context.Context, before time.Time) error
	Online(ctx context.Context) (*roaring.Bitmap, error)
}

// Control is safe for concurrent use.
type Control struct {
	// These may be changed before the first call. Now dates commands and the edits of devices.
	Limits guard.Limits
	Now    func() time.Time

	store         controlStore
	registry      *registry.Registry
	scaleUnitSize int

	// editing lets this node's device writers take turns rather than race and retry.
	editing sync.Mutex
	errands errands

	secretGuesses, codeGuesses *lockout.Limit
}

// New returns a Control that puts scaleUnitSize devices in each scale unit.
func New(store controlStore, registry *registry.Registry, scaleUnitSize int) *Control {
	return &Control{
		Limits: guard.DefaultLimits, Now: time.Now,
		store: store, registry: registry, scaleUnitSize: scaleUnitSize,
		secretGuesses: lockout.NewLimit("secrets"), codeGuesses: lockout.NewLimit("codes"),
	}
}
