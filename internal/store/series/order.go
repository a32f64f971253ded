package series

import (
	"cmp"
	"iter"
	"slices"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

// tidy returns readings in order of device, time, seq and arrival, with only the
// first of each set of repeats. Those that are equal in all four keep their order.
func tidy(readings []reading.Reading) []reading.Reading {
	// Sorting these small keys is several times quicker than a stable sort of the readings.
	type key struct {
		device fleet.DeviceNumber
		index  uint32
		at     int64
	}
	keys := make([]key, len(readings))
	for i := range readings {
		keys[i] = key{readings[i].Device, uint32(i), readings[i].Time.UnixNano()}
	}
	slices.SortFunc(keys, func(a, b key) int {
		if order := cmp.Or(cmp.Compare(a.device, b.device), cmp.Compare(a.at, b.at)); order != 0 {
			return order
		}
		return cmp.Or(rowOf(&readings[a.index]).compare(rowOf(&readings[b.index])), cmp.Compare(a.index, b.index))
	})

	sorted := make([]reading.Reading, 0, len(readings))
	for _, k := range keys {
		if r := &readings[k.index]; len(sorted) == 0 || !r.Repeats(&sorted[len(sorted)-1]) {
			sorted = append(sorted, *r)
		}
	}
	return sorted
}

// compare gives the order of tidy.
func (r row) compare(other row) int {
	switch {
	case r.device != other.device:
		return cmp.Compare(r.device, other.device)
	case r.at != other.at:
		return cmp.Compare(r.at, other.at)
	}
	return cmp.Or(cmp.Compare(r.seq, other.seq), cmp.Compare(r.flags, other.flags), cmp.Compare(r.received, other.received))
}

// repeats is reading.Reading.Repeats.
func (r row) repeats(other row) bool {
	r.received = other.received
	return r.flags == hasSeqFlag|ownTimeFlag && r == other
}

// runs yields the longest stretches of items that have the same key.
func runs[T any, K comparable](items []T, key func(*T) K) iter.Seq2[K, []T] {
	return func(yield func(K, []T) bool) {
		for len(items) > 0 {
			k, n := key(&items[0]), 1
			for n < len(items) && key(&items[n]) == k {
				n++
			}
			if !yield(k, items[:n:n]) {
				return
			}
			items = items[n:]
		}
	}
}

func byDevice(readings []reading.Reading) iter.Seq2[fleet.DeviceNumber, []reading.Reading] {
	return runs(readings, func(r *reading.Reading) fleet.DeviceNumber { return r.Device })
}

// inOrder sorts blocks by band, and each band's oldest first.
func inOrder(blocks []Block) []Block {
	slices.SortFunc(blocks, func(a, b Block) int { return cmp.Or(cmp.Compare(a.Band, b.Band), cmp.Compare(a.ID, b.ID)) })
	return blocks
}

// byBand groups blocks, each band's oldest first.
func byBand(blocks []Block) map[Band][]Block {
	bands := make(map[Band][]Block)
	for _, block := range inOrder(blocks) {
		bands[block.Band] = append(bands[block.Band], block)
	}
	return bands
}
