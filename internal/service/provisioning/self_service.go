package provisioning

import (
	"context"
	"errors"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/store"
)

const (
	maxChangesWaiting  = 10_000
	maxChangesInABatch = 1000
)

var (
	// errNothingToDo ends a change well, with no write.
	errNothingToDo = errors.New("nothing to do")
	errTooMany     = fleet.OverLimitf("too many devices are asking for keys; try again in a moment")
)

// A change is one that a device asks for itself. A whole fleet may ask at
// once, so all the changes that arrive during one commit share the next.
type change struct {
	id string
	// decide returns the next version of the identity with the id, which is nil if
	// there is none. It may mark the id's allow-list entry claimed.
	decide func(current *device.Device, entry *device.AllowEntry) (device.Device, error)

	abandoned <-chan struct{}
	done      chan struct{}
	device    device.Device
	err       error
}

func (s *Service) change(ctx context.Context, id string, decide func(*device.Device, *device.AllowEntry) (device.Device, error)) (device.Device, error) {
	c := &change{id: id, decide: decide, abandoned: ctx.Done(), done: make(chan struct{})}
	if !s.changes.Offer(c) {
		return device.Device{}, errTooMany
	}
	select {
	case <-c.done:
	case <-ctx.Done():
		return device.Device{}, ctx.Err()
	}
	if errors.Is(c.err, errNothingToDo) {
		return c.device, nil
	}
	return c.device, c.err
}

// independent returns at most one change for each id, so that none depends on another. The others join a later batch.
func (s *Service) independent(offered []*change) (batch []*change, ids []string) {
	taken := make(map[string]bool)
	for _, c := range offered {
		select {
		case <-c.abandoned:
			continue
		default:
		}
		if !taken[c.id] {
			taken[c.id], batch, ids = true, append(batch, c), append(ids, c.id)
		} else if !s.changes.Offer(c) {
			c.err = errTooMany
			close(c.done)
		}
	}
	return batch, ids
}

// commit never fails, but tells those who wait: a device asks again by itself.
func (s *Service) commit(ctx context.Context, offered []*change) error {
	batch, ids := s.independent(offered)
	err := s.devices.Provision(ctx, self, func() (writes store.Provisioned, err error) {
		// Every claim raises the revision, so these are current if the write succeeds.
		entries, err := s.store.AllowEntries(ctx, ids)
		if err != nil {
			return writes, err
		}
		for _, c := range batch {
			entry := entries[c.id]
			wasClaimed := entry.Claimed()
			if c.device, c.err = c.decide(s.registry.Identity(c.id), &entry); c.err != nil {
				continue
			}
			writes.Devices = append(writes.Devices, c.device)
			if entry.Claimed() && !wasClaimed {
				writes.Entries = append(writes.Entries, entry)
			}
		}
		return writes, nil
	})
	for _, c := range batch {
		if err != nil {
			c.err = err
		} else if stored := s.registry.Identity(c.id); stored != nil {
			c.device = *stored
		} else if c.err == nil {
			c.err = errors.New("the device was stored, but cannot be read back")
		}
		close(c.done)
	}
	return nil
}
