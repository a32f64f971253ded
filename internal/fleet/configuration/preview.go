package configuration

import (
	"cmp"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// An Effect is what saving one configuration would do to the fleet.
type Effect struct {
	Matched *roaring.Bitmap
	// Changes has, for each set of values, the devices that would be sent it and have another now. The largest is first.
	Changes []Cohort
	// Released would be left with no configuration. They keep the values that they have.
	Released *roaring.Bitmap
	// Overrides are the configurations that win some of its keys.
	Overrides []Override
}

// An Override is one configuration's winning keys from another, on some devices.
type Override struct {
	By      string
	Keys    []string
	Devices int
}

// Preview compares the fleet's configurations with the same, but for one that is added or replaced.
// It refuses an edit whose merges could not be sent.
func Preview(matches []Match, edited Match) (Effect, error) {
	others := slices.DeleteFunc(slices.Clone(matches), func(m Match) bool { return m.Name == edited.Name })
	before, after := Merge(matches), Merge(append(others, edited))
	if len(after) > max(maxCohorts, len(before)) {
		return Effect{}, fleet.OverLimitf("devices would have %d different sets of values, and the most is %d; have fewer configurations overlap", len(after), maxCohorts)
	}
	e := Effect{Matched: edited.Devices, Released: roaring.New(), Overrides: Overrides(others, edited)}
	had := make(map[string]*roaring.Bitmap)
	for _, c := range before {
		had[c.Key] = c.Devices
		e.Released.Or(c.Devices)
	}
	for _, c := range after {
		e.Released.AndNot(c.Devices)
		if c.Devices = roaring.AndNot(c.Devices, cmp.Or(had[c.Key], roaring.New())); c.Devices.IsEmpty() {
			continue
		}
		if err := c.Check(); err != nil {
			return Effect{}, err
		}
		e.Changes = append(e.Changes, c)
	}
	slices.SortStableFunc(e.Changes, func(a, b Cohort) int { return cmp.Compare(b.Devices.GetCardinality(), a.Devices.GetCardinality()) })
	return e, nil
}

// Overrides returns those of some configurations that win keys from one.
func Overrides(matches []Match, of Match) (overrides []Override) {
	own := ByKey(of.Values)
	for _, m := range matches {
		if Rank(m.Configuration, of.Configuration) >= 0 || !m.Devices.Intersects(of.Devices) {
			continue
		}
		keys := slices.DeleteFunc(slices.Sorted(maps.Keys(ByKey(m.Values))), func(key string) bool { return own[key] == nil })
		if len(keys) > 0 {
			overrides = append(overrides, Override{m.Name, keys, int(m.Devices.AndCardinality(of.Devices))})
		}
	}
	return overrides
}
