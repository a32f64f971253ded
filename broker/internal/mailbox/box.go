package mailbox

import (
	"math"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// MaxWindow is the most commands that await one device's PUBACK.
const MaxWindow = 16

// A Box is one device's mailbox for the length of one connection. It is not safe
// for concurrent use.
type Box struct {
	index       *Index
	device      fleet.DeviceNumber
	window      int
	resendAfter time.Duration

	open     bool
	acked    bool   // whether the device subscribed at QoS 1
	version  uint64 // of the index when the box was opened; it has all letters up to then
	queue    []*Letter
	flights  []flight
	packetID uint16
}

// A flight is a transmission that awaits its PUBACK.
type flight struct {
	letter    *Letter
	packetID  uint16
	overdueAt time.Time
}

// A Transmission is one PUBLISH to make.
type Transmission struct {
	Letter   *Letter
	PacketID uint16 // 0 at QoS 0
	Repeat   bool   // of an earlier one with this packet id
}

// NewBox returns a closed box that leaves at most window commands unacknowledged.
func (x *Index) NewBox(device fleet.DeviceNumber, window int, resendAfter time.Duration) *Box {
	return &Box{index: x, device: device, window: min(window, MaxWindow), resendAfter: resendAfter}
}

// Open queues all that the device is owed, even what it was sent before.
func (b *Box) Open(acked bool) {
	b.open, b.acked = true, acked
	b.queue, b.version = b.index.lettersFor(b.device)
}

// Close stops the sending. PUBACKs for what was sent still count.
func (b *Box) Close() { b.open, b.queue = false, nil }

// Offer queues a letter that has just arrived.
func (b *Box) Offer(letter *Letter) {
	if b.open && letter.version > b.version {
		place, _ := slices.BinarySearchFunc(b.queue, letter, inSendingOrder)
		b.queue = slices.Insert(b.queue, place, letter)
	}
}

// Ready reports whether Next has anything to look at.
func (b *Box) Ready(now time.Time) bool {
	return len(b.queue) > 0 && b.hasRoomFor(b.queue[0]) || b.Overdue(now)
}

// Overdue reports whether a PUBACK has been awaited too long.
func (b *Box) Overdue(now time.Time) bool {
	return len(b.flights) > 0 && !now.Before(b.flights[0].overdueAt)
}

// Next returns the transmission to make now, if any. It asks the index at this
// last moment, so that nothing expired or withdrawn leaves a queue.
func (b *Box) Next(now time.Time) (Transmission, bool) {
	for len(b.queue) > 0 && b.hasRoomFor(b.queue[0]) {
		letter := b.queue[0]
		if b.queue = b.queue[1:]; len(b.queue) == 0 {
			b.queue = nil
		}
		if !b.index.owes(b.device, letter, now) {
			continue
		}
		if !b.acked {
			return Transmission{Letter: letter}, true
		}
		return b.launch(Transmission{Letter: letter, PacketID: b.nextPacketID()}, now), true
	}
	for b.Overdue(now) {
		late := b.flights[0]
		b.flights = slices.Delete(b.flights, 0, 1)
		if b.open && b.index.owes(b.device, late.letter, now) {
			return b.launch(Transmission{Letter: late.letter, PacketID: late.packetID, Repeat: true}, now), true
		}
	}
	return Transmission{}, false
}

// Land ends the flight with a packet id, and returns its letter, or nil if there is none.
func (b *Box) Land(packetID uint16) *Letter {
	i := b.flightIndex(packetID)
	if i < 0 {
		return nil
	}
	letter := b.flights[i].letter
	b.flights = slices.Delete(b.flights, i, i+1)
	return letter
}

// hasRoomFor keeps the window's last place for emergencies.
func (b *Box) hasRoomFor(letter *Letter) bool {
	if letter.emergency() {
		return len(b.flights) < b.window
	}
	return len(b.flights) < max(1, b.window-1)
}

func (b *Box) launch(t Transmission, now time.Time) Transmission {
	b.flights = append(b.flights, flight{t.Letter, t.PacketID, now.Add(b.resendAfter)})
	return t
}

func (b *Box) nextPacketID() uint16 {
	for {
		b.packetID = b.packetID%math.MaxUint16 + 1 // never 0
		if b.flightIndex(b.packetID) < 0 {
			return b.packetID
		}
	}
}

func (b *Box) flightIndex(packetID uint16) int {
	return slices.IndexFunc(b.flights, func(f flight) bool { return f.packetID == packetID })
}
