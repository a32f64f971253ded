// Package cluster knows which slots this node owns, and how lately the store
// confirmed it. Which slots it should own is for its Ring to decide.
//
// Epochs fence writes, but not what a node sends. So a node acts on its leases
// only while the store's word is fresh.
package cluster

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

const (
	// PollInterval is how often a node rereads its epochs and the change feeds.
	PollInterval = 250 * time.Millisecond

	freshFor  = time.Second     // a node sends and authenticates only this long after a read
	lostAfter = 5 * time.Second // and after this long it lets its devices go
)

// Leases are those that a node has at one moment. They never change.
type Leases struct {
	Epochs      [fleet.SlotCount]uint64 // 0 where the slot is not owned
	ConfirmedAt time.Time               // when the read that confirmed them began
}

// Fresh reports whether the node may act on its leases.
func (h *Leases) Fresh(now time.Time) bool { return now.Sub(h.ConfirmedAt) < freshFor }

// Lost reports whether the node has been out of touch for so long that it should give up.
func (h *Leases) Lost(now time.Time) bool { return now.Sub(h.ConfirmedAt) >= lostAfter }

// Count returns the number of slots owned.
func (h *Leases) Count() (count int) {
	for _, epoch := range h.Epochs {
		if epoch != 0 {
			count++
		}
	}
	return count
}

// GainedSince reports whether h has a lease that earlier lacked.
func (h *Leases) GainedSince(earlier *Leases) bool {
	for slot, epoch := range h.Epochs {
		if epoch != 0 && epoch != earlier.Epochs[slot] {
			return true
		}
	}
	return false
}

// Lease returns the lease on a slot, if the node may act on it now.
func (h *Leases) Lease(slot fleet.Slot, now time.Time) (fleet.Lease, bool) {
	return fleet.Lease{Slot: slot, Epoch: h.Epochs[slot]}, h.Epochs[slot] != 0 && h.Fresh(now)
}

type claimStore interface {
	Claims(ctx context.Context) (*store.Claims, error)
	ClaimSlots(ctx context.Context, node string, seen []fleet.Lease) ([]fleet.Lease, error)
}

// Slots tracks one node's leases. It is safe for concurrent use.
type Slots struct {
	background.Signal // fires when the leases change, or are fresh again

	store  claimStore
	node   string
	leases atomic.Pointer[Leases]
	claims atomic.Pointer[store.Claims]
	mu     sync.Mutex // held by whoever replaces leases
}

// New returns the slots of a node that owns none yet. What an earlier process
// of the same name owned does not count, so that its writes are fenced too.
func New(store claimStore, node string) *Slots {
	s := &Slots{store: store, node: node}
	s.leases.Store(&Leases{ConfirmedAt: time.Now()})
	return s
}

// Leases returns the leases as last confirmed.
func (s *Slots) Leases() *Leases { return s.leases.Load() }

// Lease returns the lease on a slot, if the node may act on it now.
func (s *Slots) Lease(slot fleet.Slot) (fleet.Lease, bool) {
	return s.Leases().Lease(slot, time.Now())
}

// Claimant returns the node that owned a slot when the store was last read, or "".
func (s *Slots) Claimant(slot fleet.Slot) string {
	if claims := s.claims.Load(); claims != nil {
		return claims[slot].Node
	}
	return ""
}

// Run confirms the leases with the store until ctx ends.
func (s *Slots) Run(ctx context.Context) {
	for range background.Ticks(ctx, PollInterval) {
		s.Recheck(ctx)
	}
}

// Recheck confirms the leases with the store now. A failure shows as leases that grow stale.
func (s *Slots) Recheck(ctx context.Context) { _, _ = s.confirm(ctx) }

// Claim takes the slots that assigned names and this node lacks. It calls assigned
// after it has read the epochs, so a node that acts on an outdated assignment
// loses the compare-and-set to the node that has a newer one.
func (s *Slots) Claim(ctx context.Context, assigned func(context.Context) (func(fleet.Slot) bool, error)) error {
	claims, err := s.confirm(ctx)
	if err != nil {
		return err
	}
	mine, err := assigned(ctx)
	if err != nil {
		return err
	}
	var seen []fleet.Lease
	for slot, epoch := range s.Leases().Epochs {
		if slot := fleet.Slot(slot); epoch == 0 && mine(slot) {
			seen = append(seen, fleet.Lease{Slot: slot, Epoch: claims[slot].Epoch})
		}
	}
	if len(seen) == 0 {
		return nil
	}
	won, err := s.store.ClaimSlots(ctx, s.node, seen)
	s.change(func(h *Leases) {
		for _, lease := range won {
			h.Epochs[lease.Slot] = lease.Epoch
		}
	})
	return err
}

// Release gives up every slot but those that keep names.
func (s *Slots) Release(keep func(fleet.Slot) bool) {
	s.change(func(h *Leases) {
		for slot := range h.Epochs {
			if !keep(fleet.Slot(slot)) {
				h.Epochs[slot] = 0
			}
		}
	})
}

func (s *Slots) confirm(ctx context.Context) (*store.Claims, error) {
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, lostAfter/2)
	defer cancel()
	claims, err := s.store.Claims(ctx)
	if err != nil {
		return nil, err
	}
	s.change(func(h *Leases) {
		for slot, claim := range claims {
			if claim.Epoch > h.Epochs[slot] { // a lower one was read before our own claim
				h.Epochs[slot] = 0
			}
		}
		if began.After(h.ConfirmedAt) {
			h.ConfirmedAt = began
			s.claims.Store(claims)
		}
	})
	return claims, nil
}

func (s *Slots) change(edit func(*Leases)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.Leases()
	after := *before
	edit(&after)
	s.leases.Store(&after)
	if now := time.Now(); after.Epochs != before.Epochs || after.Fresh(now) && !before.Fresh(now) {
		s.Notify()
	}
}
