package broker

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/broker/internal/mailbox"
	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/cluster"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

// follow keeps the mailboxes in step with the store's commands until ctx ends.
func (b *Broker) follow(ctx context.Context) {
	defer b.serving.Store(&cluster.Leases{})
	var revision fleet.Revision
	failures := background.LogFailures(b.config.Log, "cannot read commands; nothing is sent until it works")
	for range background.Rounds(ctx, cluster.PollInterval, b.config.Store.Changed, b.config.Slots.Changed) {
		failures.Note(ctx, b.catchUp(ctx, &revision))
	}
}

func (b *Broker) catchUp(ctx context.Context, revision *fleet.Revision) error {
	// The leases are read first, so they are never fresher than the commands.
	before, leases := b.serving.Load(), b.config.Slots.Leases()

	arrivals, err := b.readCommands(ctx, revision, before, leases)
	if err != nil {
		return err
	}
	b.serving.Store(leases)

	b.queueOffers(arrivals)
	if leases.Epochs != before.Epochs {
		b.endMoved()
	}
	if !before.Fresh(time.Now()) {
		b.resends.wakeup.Wake()
	}
	return nil
}

func (b *Broker) readCommands(ctx context.Context, revision *fleet.Revision, before, leases *cluster.Leases) (_ []mailbox.Arrival, err error) {
	var records []*command.Record
	latest, apply := *revision, b.letters.Apply
	switch {
	case leases.GainedSince(before): // the last owner's receipts are not in the feed
		records, latest, err = b.config.Store.LiveCommands(ctx)
		apply = b.letters.Reload
	case leases.Count() > 0:
		records, latest, err = b.config.Store.CommandChanges(ctx, latest)
	default:
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	*revision = latest
	b.receipts.expect(records, time.Now())
	return apply(records)
}
