package settings

import (
	"context"
	"log/slog"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store/commandrules"
)

const (
	// owedChunk is as many devices as the store finds the commands of by its index.
	owedChunk = commandrules.MaxNear

	// The store signals every command, so a look follows the last by at least a pause. It signals no receipt, hence the poll.
	lookPause    = 100 * time.Millisecond
	pollInterval = time.Second

	// syncPatience is how long a look waits for the registry to load an import.
	syncPatience = 250 * time.Millisecond
)

// debts is the list of devices that may be owed a setting.
type debts interface {
	Owed(ctx context.Context) (*roaring.Bitmap, error)
	SettleOwed(ctx context.Context, devices *roaring.Bitmap) error
}

// A giver works through the store's list of devices that have become exempt, and may be owed a setting.
type giver struct {
	*Service
	debts debts

	// lease is that of the one node that does the work.
	lease func() (fleet.Lease, bool)

	tried   roaring.Bitmap // in this round of the list
	listed  roaring.Bitmap // at the last look
	settled roaring.Bitmap // and yet to be checked again
}

// GiveBack gives exempt homes their own settings back, whenever this node has the lease, until ctx ends.
func (s *Service) GiveBack(ctx context.Context, lease func() (fleet.Lease, bool), log *slog.Logger) error {
	g := giver{Service: s, debts: s.store, lease: lease}
	failures := background.LogFailures(log, "cannot give exempt homes their settings back; still trying")
	for ctx.Err() == nil {
		changed := s.store.Changed()
		more, err := g.step(ctx)
		if failures.Note(ctx, err); !more {
			background.Sleep(ctx, lookPause, nil)
			background.Sleep(ctx, pollInterval, changed)
		}
	}
	return nil
}

// step settles one chunk of the list, and reports whether there was any.
func (g *giver) step(ctx context.Context) (more bool, err error) {
	lease, ok := g.lease()
	if !ok {
		return false, nil
	}
	owed, err := g.debts.Owed(ctx)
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
	owed.AndNot(g.registry.Deactivated()) // they are sent nothing, so they stay on the list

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
	if err := g.debts.SettleOwed(ctx, chunk); err != nil {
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

func (g *giver) exempt(ctx context.Context) (devices *roaring.Bitmap, current bool) {
	brief, cancel := context.WithTimeout(ctx, syncPatience)
	defer cancel()
	_, behind := g.registry.Sync(brief)
	return g.registry.Exempt(), behind == nil
}

// next puts newcomers ahead of an import's thousands, and a chunk that failed behind the rest.
func (g *giver) next(owed *roaring.Bitmap) *roaring.Bitmap {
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
