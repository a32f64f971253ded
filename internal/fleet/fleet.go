// Package fleet has what all of Kingfleet's nouns share: ids, slots, targets, keys and
// refusals. Each package below it has one noun and its rules. None has I/O, a clock
// or a goroutine, so every rule is a function of values.
package fleet

import (
	"cmp"
	"hash/crc32"
)

// A DeviceNumber is a device's place in a bitmap. Numbers are dense and never reused.
type DeviceNumber = uint32

// A ScaleUnit says where a device's readings live. The first is 0.
type ScaleUnit uint32

// A Revision orders stored changes as they committed.
type Revision uint64

// SlotCount is the size of the ring.
const SlotCount = 1024

// A Slot is a place on the ring. Its owner serves the devices and jobs in it.
type Slot uint16

// HousekeepingSlot names the node that does the work needed once in a cluster,
// such as expiry and retention.
const HousekeepingSlot Slot = 0

// SlotOf places a device or a job on the ring. Stored data depends on this hash.
func SlotOf(id string) Slot {
	return Slot(crc32.ChecksumIEEE([]byte(id)) % SlotCount)
}

// A Lease is a node's claim to a slot. Each claim raises the epoch, and the
// store refuses writes made under an earlier one.
type Lease struct {
	Slot  Slot
	Epoch uint64
}

// Overwrite gives a field the value of an edit, unless that is nil.
func Overwrite[T comparable](field, value *T) (changed bool) {
	if value == nil || *field == *value {
		return false
	}
	*field = *value
	return true
}

// Between returns a test of whether a value is within bounds, which count as within.
func Between[T cmp.Ordered](low, high T) func(T) bool {
	return func(value T) bool { return low <= value && value <= high }
}
