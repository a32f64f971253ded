package registry

import (
	"cmp"
	"context"
	"maps"
	"time"

	"github.com/kingfleet/kingfleet/internal/background"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

// Loading a large import takes many seconds, which a revocation must not wait. So a
// version of a device may overtake the load. Until Sync reaches it, Identity, Find
// and At return it, while audiences and other sets go by the version before.

const (
	overtakePoll = 100 * time.Millisecond

	// learnTimeout ends a Sync that turns out to have an import to load.
	learnTimeout = time.Second
)

// Learn shows a version that the caller has just stored, without waiting for an import to load.
func (r *Registry) Learn(ctx context.Context, dev device.Device) {
	r.overtake([]device.Device{dev})
	if !r.loading.Load() {
		ctx, cancel := context.WithTimeout(ctx, learnTimeout)
		defer cancel()
		_, _ = r.Sync(ctx) // if this fails, the next poll catches up
	}
}

// followAfter lets the changes after an import overtake it, until ctx ends or another import comes.
func (r *Registry) followAfter(ctx context.Context, after fleet.Revision) {
	r.loading.Store(true)
	defer r.loading.Store(false)
	reading, giveUp := context.WithCancel(ctx)
	defer giveUp()
	for range background.Rounds(ctx, overtakePoll) {
		count := 0
		latest, err := r.feed.DeviceChanges(reading, after, func(batch []device.Device) {
			r.overtake(batch)
			if count += len(batch); count > maxInPlace {
				giveUp()
			}
		})
		if err == nil {
			after = latest
		}
	}
}

// overtakeBefore is for the changes that were stored just before an import, and are being fetched with it.
func (r *Registry) overtakeBefore(imported fleet.Revision, fetched []*device.Device) {
	var earlier []device.Device
	for _, device := range fetched {
		if device.Revision < imported && len(earlier) < maxInPlace {
			earlier = append(earlier, *device)
		}
	}
	r.overtake(earlier)
}

func (r *Registry) overtake(devices []device.Device) {
	var edited []*device.Device
	r.mu.Lock()
	for _, device := range devices {
		if known := cmp.Or(r.ahead[device.Number], r.index.at(device.Number)); known == nil || known.Revision < device.Revision {
			r.ahead[device.Number] = &device
			edited = append(edited, &device)
		}
	}
	r.mu.Unlock()
	r.announce(edited)
}

// newest returns nil for a device that is not in the index. The caller holds mu.
func (r *Registry) newest(number fleet.DeviceNumber) *device.Device {
	indexed := r.index.at(number)
	if ahead := r.ahead[number]; ahead != nil && indexed != nil {
		return ahead
	}
	return indexed
}

// forgetOvertakers drops the versions that the index has reached. The caller holds mu.
func (r *Registry) forgetOvertakers() {
	maps.DeleteFunc(r.ahead, func(number fleet.DeviceNumber, ahead *device.Device) bool {
		indexed := r.index.at(number)
		return indexed != nil && indexed.Revision >= ahead.Revision
	})
}
