package reported

import (
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// A Watch gathers the devices that report any of some fields.
type Watch struct {
	of     *Fleet
	fields []string

	mu                sync.Mutex
	changed, reported *roaring.Bitmap
}

// Watch starts one, which misses nothing that the Fleet takes after the call, and lasts until it is closed.
func (f *Fleet) Watch(fields ...string) *Watch {
	w := &Watch{of: f, fields: slices.Clone(fields), changed: roaring.New(), reported: roaring.New()}
	f.taking.Lock()
	defer f.taking.Unlock()
	f.watches = append(f.watches, w)
	return w
}

// Take returns the devices with a new value since the last call, and those with a newer reading of a field, whatever its value.
func (w *Watch) Take() (changed, reported *roaring.Bitmap) {
	w.mu.Lock()
	defer w.mu.Unlock()
	changed, reported = w.changed, w.reported
	w.changed, w.reported = roaring.New(), roaring.New()
	return changed, reported
}

// Close ends the watch.
func (w *Watch) Close() {
	w.of.taking.Lock()
	defer w.of.taking.Unlock()
	w.of.watches = slices.DeleteFunc(w.of.watches, func(other *Watch) bool { return other == w })
}

func (w *Watch) note(device fleet.DeviceNumber, field string, changed bool) {
	if !slices.Contains(w.fields, field) {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.reported.Add(device)
	if changed {
		w.changed.Add(device)
	}
}
