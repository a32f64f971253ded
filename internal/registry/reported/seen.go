package reported

import (
	"sync"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

// touches are the devices that have been in touch with this node, and of which the others have yet to hear.
type touches struct {
	mu      sync.Mutex
	devices roaring.Bitmap
	last    time.Time
}

// Touch notes that a device is in touch with this node now.
func (f *Fleet) Touch(device fleet.DeviceNumber) {
	now := time.Now()
	f.See(device, now, now)
	f.touches.mu.Lock()
	defer f.touches.mu.Unlock()
	f.touches.devices.Add(device)
	f.touches.last = now
}

// Touched passes on the devices of the calls to Touch, if there were any, and the time of the last. If that fails, they are kept for the next call.
func (f *Fleet) Touched(pass func(*roaring.Bitmap, time.Time) error) error {
	t := &f.touches
	t.mu.Lock()
	devices, last := t.devices.Clone(), t.last
	t.devices.Clear()
	t.mu.Unlock()
	if devices.IsEmpty() {
		return nil
	}
	err := pass(devices, last)
	if err != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.devices.Or(devices)
	}
	return err
}

// See notes that a device was in touch at a time. A reading does so by itself.
func (f *Fleet) See(device fleet.DeviceNumber, at, now time.Time) {
	p := f.pageFor(device)
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.erased.has(rowOf(device)) {
		p.see(rowOf(device), at.UnixMilli(), reading.Horizon(now).UnixNano())
	}
}

func (p *page) see(r row, at, horizon int64) {
	const perMilli = int64(time.Millisecond)
	if !p.seen.has(r) {
		p.seen.flip(r)
	} else if (cell{at: at * perMilli}).compare(cell{at: p.seenAt[r] * perMilli}, horizon) <= 0 {
		return
	}
	p.seenAt[r] = at
	p.version++
}

// LastSeen returns when a device was last in touch, or the zero time if it never was.
func (f *Fleet) LastSeen(device fleet.DeviceNumber) time.Time {
	p := f.pageFor(device)
	p.mu.RLock()
	defer p.mu.RUnlock()
	if !p.seen.has(rowOf(device)) {
		return time.Time{}
	}
	return time.UnixMilli(p.seenAt[rowOf(device)]).UTC()
}

// Seen returns the devices that have ever been in touch.
func (f *Fleet) Seen() *roaring.Bitmap {
	return f.gather(func(p *page) rowSet { return p.seen })
}

// SeenWhen returns the devices whose LastSeen passes a test, which must not call the Fleet.
func (f *Fleet) SeenWhen(test func(time.Time) bool) *roaring.Bitmap {
	return f.gather(func(p *page) (rows rowSet) {
		for r := range row(PageSize) {
			if p.seen.has(r) && test(time.UnixMilli(p.seenAt[r])) {
				rows.flip(r)
			}
		}
		return rows
	})
}
