package configurations

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet/configuration"
	"github.com/kingfleet/kingfleet/internal/registry/reported"
)

// A fieldWatch follows a list of fields that may change. Its zero value follows none.
type fieldWatch struct {
	fields []string
	watch  *reported.Watch
}

// take returns the devices with a new value, and those with a new reading, of the fields since the last call.
// whole is false if the list was another then, so that anything may have changed.
func (w *fieldWatch) take(of *reported.Fleet, fields []string) (changed, renewed *roaring.Bitmap, whole bool) {
	fields = slices.Compact(slices.Sorted(slices.Values(fields)))
	if whole = slices.Equal(fields, w.fields); !whole {
		w.close()
	}
	if w.watch != nil {
		changed, renewed = w.watch.Take()
		return changed, renewed, true
	}
	if len(fields) > 0 {
		w.fields, w.watch = fields, of.Watch(fields...)
	}
	return roaring.New(), roaring.New(), whole
}

func (w *fieldWatch) close() {
	if w.watch != nil {
		w.watch.Close()
	}
	*w = fieldWatch{}
}

// A comparer holds devices' reports against their values. It looks at a device again only once that has reported again.
type comparer struct {
	reported *reported.Fleet
	watch    fieldWatch
	byValues map[string]*comparison
}

type comparison struct {
	fields map[string]json.RawMessage
	// checked includes differing, which includes early: those whose differing reports were all made before the time last asked about.
	checked, differing, early roaring.Bitmap
}

// refresh forgets what the readings since the last call have outdated, and the values that no cohort has.
func (c *comparer) refresh(cohorts []configuration.Cohort) {
	byValues, names := make(map[string]*comparison, len(cohorts)), make(map[string]bool)
	for _, cohort := range cohorts {
		known := c.byValues[string(cohort.Values)]
		if known == nil {
			known = &comparison{fields: configuration.Fields(cohort.Values)}
		}
		byValues[string(cohort.Values)] = known
		for name := range known.fields {
			names[name] = true
		}
	}
	// Most keys are never reported, and each that is watched costs every reading a little.
	maps.DeleteFunc(names, func(name string, _ bool) bool { return !c.reported.Knows(name) })
	changed, renewed, whole := c.watch.take(c.reported, slices.Collect(maps.Keys(names)))
	for _, known := range byValues {
		if !whole {
			*known = comparison{fields: known.fields}
		}
		known.checked.AndNot(changed)
		known.differing.AndNot(changed)
		known.early.AndNot(roaring.Or(changed, renewed))
	}
	c.byValues = byValues
}

// differing is configuration.Facts.Differing. It relies on the time that is asked about a device never going back.
func (c *comparer) differing(devices *roaring.Bitmap, values json.RawMessage, after time.Time) *roaring.Bitmap {
	known := c.byValues[string(values)]
	if known == nil {
		return roaring.New()
	}
	unchecked := roaring.AndNot(devices, &known.checked)
	known.checked.Or(unchecked)
	known.differing.Or(c.scan(unchecked, known.fields, time.Time{}))
	found := roaring.And(devices, &known.differing)
	if after.IsZero() {
		return found
	}
	late := c.scan(roaring.AndNot(found, &known.early), known.fields, after)
	known.early.Or(roaring.AndNot(found, late))
	return late
}

func (c *comparer) scan(devices *roaring.Bitmap, fields map[string]json.RawMessage, after time.Time) *roaring.Bitmap {
	found := roaring.New()
	for name, want := range fields {
		if _, watched := slices.BinarySearch(c.watch.fields, name); !watched {
			continue
		}
		agrees := make(map[reported.Value]bool)
		for device := range roaring.Values(devices) {
			field, ok := c.reported.Field(device, name)
			if !ok || !field.Time.After(after) {
				continue
			}
			if _, known := agrees[field.Value]; !known {
				agrees[field.Value] = configuration.Agree(json.RawMessage(field.Value.JSON()), want)
			}
			if !agrees[field.Value] {
				found.Add(device)
			}
		}
	}
	return found
}
