package configuration

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

// A Match is a configuration and the devices that its target picks at one moment.
type Match struct {
	*Configuration
	Devices *roaring.Bitmap
}

// A Cohort is all the devices that are to have the same values. They share their commands.
type Cohort struct {
	Key     string // a digest of the values
	Values  json.RawMessage
	Devices *roaring.Bitmap
	// Sources give at least one of the values, to at least one of the devices. They are in order of Rank.
	Sources []*Configuration
}

// Rank puts first the configuration that wins a key: the higher priority, and then the earlier name.
func Rank(a, b *Configuration) int {
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.Name, b.Name))
}

// A share is the devices that have had the same values from the same configurations so far.
type share struct {
	devices *roaring.Bitmap
	values  map[string]json.RawMessage
	sources []*Configuration
}

// Merge gives each device, key by key, the value of the first in Rank of those that match it.
// The cohorts are in order of their keys, and a device that nothing matches is in none.
func Merge(matches []Match) []Cohort {
	matches = slices.SortedFunc(slices.Values(matches), func(a, b Match) int { return Rank(a.Configuration, b.Configuration) })
	var shares []share
	covered := roaring.New()
	for _, m := range matches {
		values := ByKey(m.Values)
		if m.Devices.Intersects(covered) {
			shares = split(shares, m, values)
		}
		if alone := roaring.AndNot(m.Devices, covered); !alone.IsEmpty() {
			shares = append(shares, share{alone, values, []*Configuration{m.Configuration}})
			covered.Or(alone)
		}
	}
	return gather(shares)
}

// split adds a match's values, below those that its devices already have.
func split(shares []share, m Match, values map[string]json.RawMessage) []share {
	for i, s := range shares {
		if !s.devices.Intersects(m.Devices) {
			continue
		}
		merged := maps.Clone(values)
		if maps.Copy(merged, s.values); len(merged) == len(s.values) {
			continue
		}
		shares[i] = share{roaring.And(s.devices, m.Devices), merged, append(slices.Clip(s.sources), m.Configuration)}
		if s.devices = roaring.AndNot(s.devices, m.Devices); !s.devices.IsEmpty() {
			shares = append(shares, s)
		}
	}
	return shares
}

func gather(shares []share) []Cohort {
	byKey := make(map[string]Cohort)
	for _, s := range shares {
		values := encode(s.values)
		digest := sha256.Sum256(values)
		c := Cohort{hex.EncodeToString(digest[:16]), values, s.devices, s.sources}
		if same, ok := byKey[c.Key]; ok {
			c.Devices.Or(same.Devices)
			c.Sources = slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(c.Sources, same.Sources)), Rank))
		}
		byKey[c.Key] = c
	}
	return slices.SortedFunc(maps.Values(byKey), func(a, b Cohort) int { return cmp.Compare(a.Key, b.Key) })
}

// Names lists the sources.
func (c Cohort) Names() []string {
	names := make([]string, len(c.Sources))
	for i, source := range c.Sources {
		names[i] = source.Name
	}
	return names
}

// Check refuses values that are too many for one command.
func (c Cohort) Check() error {
	if len(c.Values) > command.MaxParamsBytes {
		return fleet.Invalidf("the values of %s come to %d bytes together, and a command holds %d; remove some",
			strings.Join(c.Names(), ", "), len(c.Values), command.MaxParamsBytes)
	}
	return nil
}

// staging returns the sources whose values may go out only through a rollout.
func (c Cohort) staging() (refs []Ref) {
	for _, source := range c.Sources {
		if source.Stage == Staging {
			refs = append(refs, source.Ref)
		}
	}
	return refs
}

// obstacle says why nothing may be sent until a person acts, or is empty.
func (c Cohort) obstacle() string {
	for _, source := range c.Sources {
		switch {
		case source.Stage == Aborted:
			return fmt.Sprintf("the rollout of %s was aborted; resume it, or save another version", source.Name)
		case source.OnHold:
			return fmt.Sprintf("%s is on hold, as the server was restored from a backup; release the hold", source.Name)
		}
	}
	if err := c.Check(); err != nil {
		return err.Error()
	}
	return ""
}
