// Package registry is a node's copy of the enrolled devices, in memory. It
// answers logins, targets and searches; changes go through package control, and
// come back by the store's change feed.
package registry

import (
	"context"
	"sync"
	"sync/atomic"
	"unique"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

type deviceFeed interface {
	DeviceChanges(ctx context.Context, after fleet.Revision, yield func([]fleet.Device)) (fleet.Revision, error)
}

// A Registry is safe for concurrent use. The devices that it returns are shared
// and never change; an edit replaces the pointer.
type Registry struct {
	feed     deviceFeed
	syncing  chan struct{} // held by the one Sync under way
	revision atomic.Uint64

	mu         sync.RWMutex
	byNumber   []*fleet.Device // nil where a number went unused
	byID       map[string]fleet.DeviceNumber
	enrolled   *roaring.Bitmap
	exempt     *roaring.Bitmap
	groups     map[group]*roaring.Bitmap
	scaleUnits int
	observers  []func(*fleet.Device)
}

// New returns an empty registry. Sync fills it.
func New(feed deviceFeed) *Registry {
	return &Registry{
		feed:     feed,
		syncing:  make(chan struct{}, 1),
		byID:     make(map[string]fleet.DeviceNumber),
		enrolled: roaring.New(),
		exempt:   roaring.New(),
		groups:   make(map[group]*roaring.Bitmap),
	}
}

// OnChange has observe called with the new version of each device that is
// edited or deleted, before the Sync that finds it returns.
func (r *Registry) OnChange(observe func(*fleet.Device)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.observers = append(r.observers, observe)
}

// Sync takes in every change that was stored before the call, and returns the
// revision that the registry has reached.
func (r *Registry) Sync(ctx context.Context) (fleet.Revision, error) {
	select {
	case r.syncing <- struct{}{}:
		defer func() { <-r.syncing }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	latest, err := r.feed.DeviceChanges(ctx, fleet.Revision(r.revision.Load()), r.apply)
	if err != nil {
		return 0, err
	}
	r.revision.Store(uint64(latest))
	return latest, nil
}

func (r *Registry) apply(batch []fleet.Device) {
	var edited []*fleet.Device
	r.mu.Lock()
	for _, device := range batch {
		for int(device.Number) >= len(r.byNumber) {
			r.byNumber = append(r.byNumber, nil)
		}
		if old := r.byNumber[device.Number]; old != nil {
			if old.Revision >= device.Revision {
				continue
			}
			r.unindex(old)
			edited = append(edited, &device)
		}
		// Thousands of devices share each of these names.
		device.Neighborhood = unique.Make(device.Neighborhood).Value()
		device.Feeder = unique.Make(device.Feeder).Value()
		r.byNumber[device.Number] = &device
		r.index(&device)
	}
	observers := r.observers
	r.mu.Unlock()

	for _, device := range edited {
		for _, observe := range observers {
			observe(device)
		}
	}
}

// Find returns the enrolled device with an id, or nil.
func (r *Registry) Find(id string) *fleet.Device {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if number, ok := r.byID[id]; ok {
		return r.byNumber[number]
	}
	return nil
}

// At returns the device with a number, even a deleted one, or nil.
func (r *Registry) At(number fleet.DeviceNumber) *fleet.Device {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if int(number) < len(r.byNumber) {
		return r.byNumber[number]
	}
	return nil
}

// Enrolled returns the numbers of all devices.
func (r *Registry) Enrolled() *roaring.Bitmap {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.enrolled.Clone()
}

// Exempt returns the numbers of the exempt devices.
func (r *Registry) Exempt() *roaring.Bitmap {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.exempt.Clone()
}

// ScaleUnits returns how many scale units are in use.
func (r *Registry) ScaleUnits() int {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.scaleUnits
}
