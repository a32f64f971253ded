package fleet

import "hash/crc32"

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
