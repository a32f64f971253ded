package settings

import (
	"context"
	"log/slog"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/alert"
	"github.com/kingfleet/kingfleet/internal/store/commandtx"
)

const (
	// owedChunk is as many devices as the store finds the commands of by its index.
	owedChunk = commandtx.MaxNear

	// The store signals every command, so a look follows the last by at least a pause. It signals no receipt, hence the poll.
	lookPause    = 100 * time.Millisecond
	pollInterval = time.Second

	// syncPatience is how long a look waits for the registry to load an import.
	syncPatience = 250 * time.Millisecond
)

type debtStore interface {
	Owed(ctx context.Context) (*roaring.Bitmap, error)
	SettleOwed(ctx context.Context, devices *roaring.Bitmap) error
	RaiseAlert(ctx context.Context, incident alert.Alert) error
	Changed() <-chan struct{}
}

// A Giver works through the store's list of devices that have become exempt, and may be owed a setting.
type Giver struct {
	Service
	Debts debtStore

	// Lease is held by the one node that does the work.
	Lease func() (fleet.Lease, bool)
	Log   *slog.Logger

	tried   roaring.Bitmap // in this round of the list
	listed  roaring.Bitmap // at the last look
	settled roaring.Bitmap // and yet to be checked again
}

// Run gives settings back until ctx ends.
func (g *Giver) Run(ctx context.Context) error {
	for failing := false; ctx.Err() == nil; {
		changed := g.Debts.Changed()
		more, err := g.Step(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			g.Log.Error("cannot give exempt homes their settings back; still trying", "error", err)
		}
		if failing = err != nil; !more || failing {
			wait(ctx, lookPause, nil)
			wait(ctx, pollInterval, changed)
		}
	}
	return nil
}

func wait(ctx context.Context, length time.Duration, orFor <-chan struct{}) {
	select {
	case <-time.After(length):
	case <-orFor:
	case <-ctx.Done():
	}
}

// Step settles one chunk of the list, and reports whether there was any.
func (g *Giver) Step(ctx context.Context) (more bool, err error) {
	lease, held := g.Lease()
	if !held {
		return false, nil
	}
	owed, err := g.Debts.Owed(ctx)
	if err != nil {
		return false, err
	}
	if owed.Or(&g.settled); owed.IsEmpty() {
		g.listed.Clear()
		return false, nil
	}
	exempt, current := g.exempt(ctx)
	if !current { // only a registry that is up to date can say that an exemption has ended
		owed.And(exempt)
	}
	owed.AndNot(g.Registry.Deactivated()) // they are sent nothing, so they stay on the list

	chunk := g.next(owed)
	if chunk.IsEmpty() {
		return false, nil
	}
	handled := groups[string]{}
	if err := g.giveBack(ctx, lease, roaring.And(chunk, exempt), handled); err != nil {
		return false, err
	}
	// A device that was listed anew meanwhile leaves the list too, so all are looked at once more.
	g.settled.Or(chunk)
	if err := g.Debts.SettleOwed(ctx, chunk); err != nil {
		return false, err
	}
	exempt, _ = g.exempt(ctx)
	if err := g.giveBack(ctx, lease, roaring.And(chunk, exempt), handled); err != nil {
		return false, err
	}
	g.settled.AndNot(chunk)
	g.listed.AndNot(chunk)
	return true, nil
}

func (g *Giver) exempt(ctx context.Context) (devices *roaring.Bitmap, current bool) {
	brief, cancel := context.WithTimeout(ctx, syncPatience)
	defer cancel()
	_, behind := g.Registry.Sync(brief)
	return g.Registry.Exempt(), behind == nil
}

// next puts newcomers ahead of an import's thousands, and a chunk that failed behind the rest.
func (g *Giver) next(owed *roaring.Bitmap) *roaring.Bitmap {
	wanted := roaring.AndNot(owed, &g.listed)
	if g.listed = *owed; wanted.IsEmpty() {
		wanted = roaring.AndNot(owed, &g.tried)
	}
	if wanted.IsEmpty() {
		wanted = owed
		g.tried.Clear()
	}
	for chunk := range chunks(wanted, owedChunk) {
		g.tried.Or(chunk)
		return chunk
	}
	return roaring.New()
}
