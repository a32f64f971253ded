package control

import (
	"context"
	"math"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/guard"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/commandtx"
)

// accept stores a submission. The guard's reading comes first, so that no other writer waits for it.
func (c *Control) accept(ctx context.Context, s store.Submission) (*command.Record, error) {
	if s.Command.Priority != command.Emergency || s.Command.Trait() == command.Restores {
		if err := c.Survey(ctx, &s); err != nil {
			return nil, err
		}
	}
	return c.store.AcceptCommand(ctx, s)
}

// Survey does ahead of the transaction what it can of the guard's work on a submission.
func (c *Control) Survey(ctx context.Context, s *store.Submission) error {
	if !s.Case().NeedsHistory() {
		return nil
	}
	if s.Command.Trait() == command.Restores {
		ctx = store.Urgent(ctx) // it may end an emergency
	}
	_, latest, err := c.store.CommandChanges(ctx, math.MaxInt64)
	if err != nil {
		return err
	}
	verdict, err := c.Judge(ctx, s.Case())
	s.Survey = &store.Survey{Verdict: verdict, Through: latest}
	return err
}

// Judge returns what earlier commands mean, as of now, for one that is yet to be sent.
func (c *Control) Judge(ctx context.Context, asked guard.Case) (*guard.Verdict, error) {
	return commandtx.Judge(history{ctx, c.store}, asked)
}

// PruneCommands forgets the commands that finished longer ago than a retention. A short one
// is stretched while there are sheds that the guard must remember.
func (c *Control) PruneCommands(ctx context.Context, now time.Time, retention time.Duration) error {
	recent, err := c.store.CommandsByTrait(ctx, store.TraitQuery{Trait: command.Curtails, Since: now.Add(-guard.Memory), Limit: 1})
	if err != nil {
		return err
	}
	if len(recent) > 0 {
		retention = max(retention, guard.Memory)
	}
	return c.store.PruneCommands(ctx, now.Add(-retention))
}

// history reads the commands outside any transaction.
type history struct {
	ctx   context.Context
	store controlStore
}

func (h history) ByTrait(query store.TraitQuery) ([]*command.Record, error) {
	return h.store.CommandsByTrait(h.ctx, query)
}

func (h history) Online() (*roaring.Bitmap, error) { return h.store.Online(h.ctx) }
