package control

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
)

const (
	maxIdempotencyKeyLength = 255

	// syncPatience is how long a command waits for the registry to catch up. Only
	// a large import takes longer, and no command is held up for that.
	syncPatience = 100 * time.Millisecond
)

// An Order is a command request and the circumstances in which it is made.
type Order struct {
	Request command.CommandRequest
	By      access.Actor

	// IdempotencyKey makes a repeat of the order return the first one's command.
	IdempotencyKey string

	// Lease fences an order from a slot's owner.
	Lease *fleet.Lease

	// Audience, if set, takes the place of the devices that the request's target picks.
	Audience *roaring.Bitmap
}

// Send accepts a command. Its audience is fixed from then on.
func (c *Control) Send(ctx context.Context, order Order) (*command.Record, error) {
	submission, err := c.prepareNow(ctx, order)
	if err == nil {
		return c.accept(ctx, submission)
	}
	if submission.IdempotencyKey == "" {
		return nil, err
	}
	// A repeat is owed its first answer, even if time has since made it invalid.
	earlier, lookupErr := c.store.CommandByIdempotencyKey(ctx, submission.IdempotencyKey)
	switch {
	case errors.Is(lookupErr, fleet.ErrNotFound):
		return nil, err
	case lookupErr != nil:
		return nil, lookupErr
	}
	return earlier, earlier.CheckRepeat(submission.Fingerprint)
}

// Prepare checks an order and resolves its target, without I/O, for a caller that
// stores the command along with something else.
func (c *Control) Prepare(order Order, now time.Time) (s store.Submission, err error) {
	if key := order.IdempotencyKey; key != "" {
		if err := validateIdempotencyKey(key); err != nil {
			return s, err
		}
		s.IdempotencyKey, s.Fingerprint = ownKey(order.By, key), fingerprint(order.Request)
	}
	s.Lease = order.Lease
	if s.Command, err = order.Request.Command(order.By, now); err != nil {
		return s, err
	}
	s.Limits, s.Homes = c.Limits, c.registry
	if err := c.Limits.Complete(&s.Command); err != nil {
		return s, err
	}
	picked := order.Audience
	if picked == nil {
		if picked, err = c.registry.Match(s.Command.Target); err != nil {
			return s, err
		}
	}
	s.Deactivated = roaring.And(picked, c.registry.Deactivated())
	s.Audience = roaring.AndNot(picked, s.Deactivated)
	if s.Audience.IsEmpty() && s.Command.Trait() != command.Restores { // which may be for devices that have left the group
		return s, s.Command.Target.PicksNobody(!s.Deactivated.IsEmpty())
	}
	return s, nil
}

// Cancel withdraws a command from everyone.
func (c *Control) Cancel(ctx context.Context, id string, by access.Actor) (*command.Record, error) {
	if err := c.checkHandler(ctx, id, by, "canceling an emergency"); err != nil {
		return nil, err
	}
	return c.store.CancelCommand(ctx, id, c.Now())
}

// checkHandler needs no transaction, as a command's priority never changes.
func (c *Control) checkHandler(ctx context.Context, id string, by access.Actor, doing string) error {
	if !by.NoEmergencies {
		return nil
	}
	record, err := c.store.Command(ctx, id)
	if err != nil {
		return err
	}
	return record.Priority.Allow(by, doing)
}

// ownKey keeps one person's idempotency key from finding what another, a job or an event sent.
func ownKey(by access.Actor, key string) string {
	if by.Kind != access.ByPerson || key == "" {
		return key
	}
	return "person/" + by.ID + "/" + key
}

// prepareNow lets a command see a device that another node enrolled a moment ago.
// If catching up is slow, the command goes to the fleet as it was; but it is never
// refused on the word of a registry that is behind.
func (c *Control) prepareNow(ctx context.Context, order Order) (store.Submission, error) {
	brief, cancel := context.WithTimeout(ctx, syncPatience)
	defer cancel()
	_, behind := c.registry.Sync(brief)
	submission, err := c.Prepare(order, c.Now())
	if err == nil || behind == nil {
		return submission, err
	}
	if _, err := c.registry.Sync(ctx); err != nil {
		return store.Submission{}, err
	}
	return c.Prepare(order, c.Now())
}

func validateIdempotencyKey(key string) error {
	if key != fleet.Printable(key, maxIdempotencyKeyLength) {
		return fleet.Invalidf("the idempotency key must be text of at most %d characters, such as a UUID", maxIdempotencyKeyLength)
	}
	return nil
}

func fingerprint(request any) string {
	encoded, _ := json.Marshal(request) // what cannot be encoded is refused as invalid
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:16])
}
