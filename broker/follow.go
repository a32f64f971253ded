package broker

import (
	"context"
	"errors"
	"time"

	"github.com/kingfleet/kingfleet/broker/internal/mailbox"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/ownership"
)

const (
	patrolInterval = 500 * time.Millisecond
	sweepInterval  = time.Minute
)

// follow keeps the mailboxes in step with the store's commands until ctx ends.
func (b *Broker) follow(ctx context.Context) {
	var revision fleet.Revision
	failing := false
	for poll := time.Tick(ownership.PollInterval); ctx.Err() == nil; {
		commandsChanged, slotsChanged := b.config.Store.Changed(), b.config.Slots.Changed()
		err := b.catchUp(ctx, &revision)
		if err != nil && !failing && ctx.Err() == nil {
			b.config.Log.Error("cannot read commands; nothing is sent until it works", "error", err)
		}
		failing = err != nil
		select {
		case <-commandsChanged:
		case <-slotsChanged:
		case <-poll:
		case <-ctx.Done():
		}
	}
}

func (b *Broker) catchUp(ctx context.Context, revision *fleet.Revision) error {
	// The holdings are read first, so they are never fresher than the commands.
	before, held := b.serving.Load(), b.config.Slots.Holdings()

	var arrivals []mailbox.Arrival
	var err error
	switch {
	case held.GainedSince(before): // the last owner's receipts are not in the feed
		arrivals, err = b.reload(ctx, revision)
	case held.Count() > 0:
		arrivals, err = b.readChanges(ctx, revision)
	}
	if err != nil {
		return err
	}
	b.serving.Store(held)

	b.fanOut(arrivals)
	if held.Epochs != before.Epochs || !before.Fresh(time.Now()) {
		b.inspect()
	}
	return nil
}

func (b *Broker) reload(ctx context.Context, revision *fleet.Revision) ([]mailbox.Arrival, error) {
	records, latest, err := b.config.Store.LiveCommands(ctx)
	if err != nil {
		return nil, err
	}
	*revision = latest
	return b.letters.Reload(records)
}

func (b *Broker) readChanges(ctx context.Context, revision *fleet.Revision) ([]mailbox.Arrival, error) {
	records, latest, err := b.config.Store.CommandChanges(ctx, *revision)
	if err != nil {
		return nil, err
	}
	*revision = latest
	return b.letters.Apply(records)
}

func (b *Broker) fanOut(arrivals []mailbox.Arrival) {
	now := time.Now()
	for _, arrival := range arrivals {
		for _, c := range b.roster.among(arrival.Devices) {
			c.offer(now, arrival.Letter)
		}
	}
}

// patrol does what no event prompts. It runs apart from follow, which may be waiting on a store that is down.
func (b *Broker) patrol(ctx context.Context) {
	for rounds, sweeps := time.Tick(patrolInterval), time.Tick(sweepInterval); ; {
		select {
		case <-rounds:
			b.inspect()
		case now := <-sweeps:
			b.letters.DropExpired(now)
			for c, token := range b.watchers.all() {
				if _, err := b.config.Authenticate(ctx, token); errors.Is(err, fleet.ErrNotFound) {
					c.end(errKeyEnded)
				}
			}
		case <-ctx.Done():
			return
		}
	}
}

// inspect ends the connections whose slots are gone, and prompts the others to send or resend.
func (b *Broker) inspect() {
	now := time.Now()
	for _, c := range b.roster.all() {
		c.endIfSlotMoved(now)
		c.offer(now)
	}
}

func (c *conn) endIfSlotMoved(now time.Time) {
	if serving := c.broker.serving.Load(); serving.Epochs[c.lease.Slot] != c.lease.Epoch || serving.Lost(now) {
		c.end(errSlotMoved)
	}
}
