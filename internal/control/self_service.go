package control

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/store"
)

const (
	maxErrandsWaiting  = 10_000
	maxErrandsInABatch = 1000
	errandTimeout      = 10 * time.Second
)

// errNothingToDo ends an errand well, with no write.
var errNothingToDo = errors.New("nothing to do")

// An errand is a change that a device asks for itself. A whole fleet may ask at
// once, so all the errands that arrive during one commit share the next.
type errand struct {
	id string

	// decide returns the next version of the identity with the id, which is nil if
	// there is none. It may mark the id's allow-list entry claimed.
	decide func(current *device.Device, entry *device.AllowEntry) (device.Device, error)

	abandoned <-chan struct{}
	done      chan struct{}
	device    device.Device
	err       error
}

type errands struct {
	mu      sync.Mutex
	waiting []*errand
	running bool
}

func (c *Control) runErrand(ctx context.Context, id string, decide func(*device.Device, *device.AllowEntry) (device.Device, error)) (device.Device, error) {
	e := &errand{id: id, decide: decide, abandoned: ctx.Done(), done: make(chan struct{})}
	if err := c.queueErrand(e); err != nil {
		return device.Device{}, err
	}
	select {
	case <-e.done:
	case <-ctx.Done():
		return device.Device{}, ctx.Err()
	}
	if errors.Is(e.err, errNothingToDo) {
		return e.device, nil
	}
	return e.device, e.err
}

func (c *Control) queueErrand(e *errand) error {
	q := &c.errands
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) >= maxErrandsWaiting {
		return fleet.OverLimitf("too many devices are asking for keys; try again in a moment")
	}
	q.waiting = append(q.waiting, e)
	if !q.running {
		q.running = true
		go func() {
			for batch := q.take(); len(batch) > 0; batch = q.take() {
				c.commitErrands(batch)
			}
		}()
	}
	return nil
}

// take returns at most one errand for each id, so that none depends on another.
func (q *errands) take() (batch []*errand) {
	q.mu.Lock()
	defer q.mu.Unlock()
	taken := make(map[string]bool)
	q.waiting = slices.DeleteFunc(q.waiting, func(e *errand) bool {
		select {
		case <-e.abandoned:
			return true
		default:
		}
		if taken[e.id] || len(batch) == maxErrandsInABatch {
			return false
		}
		taken[e.id], batch = true, append(batch, e)
		return true
	})
	q.running = len(batch) > 0
	return batch
}

func (c *Control) commitErrands(batch []*errand) {
	ctx, cancel := context.WithTimeout(context.Background(), errandTimeout)
	defer cancel()
	ids := make([]string, len(batch))
	for i, e := range batch {
		ids[i] = e.id
	}
	err := c.editDevices(ctx, func(base fleet.Revision) error {
		// Every claim raises the revision, so these are current if the write succeeds.
		entries, err := c.store.AllowEntries(ctx, ids)
		if err != nil {
			return err
		}
		var writes store.Provisioned
		for _, e := range batch {
			entry := entries[e.id]
			wasClaimed := entry.Claimed()
			if e.device, e.err = e.decide(c.registry.Identity(e.id), &entry); e.err != nil {
				continue
			}
			writes.Devices = append(writes.Devices, e.device)
			if entry.Claimed() && !wasClaimed {
				writes.Entries = append(writes.Entries, entry)
			}
		}
		if len(writes.Devices) == 0 {
			return nil
		}
		return c.saveProvisioned(ctx, base, writes)
	})
	for _, e := range batch {
		if err != nil {
			e.err = err
		} else if stored := c.registry.Identity(e.id); stored != nil {
			e.device = *stored
		} else if e.err == nil {
			e.err = errors.New("the device was stored, but cannot be read back")
		}
		close(e.done)
	}
}

// saveProvisioned numbers the devices that are new, and ties each entry and activation to its device.
func (c *Control) saveProvisioned(ctx context.Context, base fleet.Revision, p store.Provisioned) error {
	if err := c.placeNewDevices(ctx, p.Devices); err != nil {
		return err
	}
	numbers := make(map[string]fleet.DeviceNumber, len(p.Devices))
	for i := range p.Devices {
		numbers[p.Devices[i].ID] = p.Devices[i].Number
	}
	for i := range p.Entries {
		p.Entries[i].Device = numbers[p.Entries[i].ID]
	}
	for i := range p.Activations {
		p.Activations[i].Device = numbers[p.Activations[i].DeviceID]
	}
	p.Devices = append(p.Devices, c.settleHomes(p.Devices, verdicts{})...)
	return c.store.SaveProvisioned(ctx, base, p, time.Now())
}
