package mailbox

import (
	"slices"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

// MaxWindow is the most commands that await one device's PUBACK.
const MaxWindow = 16

// A Box is one device's mailbox, in the care of one Dispatcher. A node may have
// millions, so whatever they can share is in the dispatcher.
type Box struct {
	Device *device.Device

	queue    []*Letter
	version  uint64 // of the index when the box was opened; it has all letters up to then
	inFlight uint8
	open     bool
	acked    bool // whether the device subscribed at QoS 1
	inLine   [lineCount]bool
}

// IsOpen reports whether the box's letters are being sent.
func (b *Box) IsOpen() bool { return b.open }

// Close stops the sending. PUBACKs for what was sent still count.
func (b *Box) Close() { b.open, b.queue = false, nil }

func (b *Box) insert(letter *Letter) {
	place, _ := slices.BinarySearchFunc(b.queue, letter, inSendingOrder)
	b.queue = slices.Insert(b.queue, place, letter)
}

// waitsIn reports whether the box's next letter belongs to a line, and fits the device's window.
func (b *Box) waitsIn(l line) bool {
	return len(b.queue) > 0 && lineOf(b.queue[0]) == l && int(b.inFlight) < l.share(MaxWindow)
}

func (b *Box) pop() *Letter {
	letter := b.queue[0]
	if b.queue = b.queue[1:]; len(b.queue) == 0 {
		b.queue = nil
	}
	return letter
}

// A line is where boxes wait for their turn on a connection.
type line int

const (
	emergencyLine line = iota
	normalLine
	lineCount
)

func lineOf(letter *Letter) line {
	if letter.Priority == command.Emergency {
		return emergencyLine
	}
	return normalLine
}

// share is how much of a window a line may fill. The last sixteenth is kept for emergencies.
func (l line) share(window int) int {
	if l == emergencyLine {
		return window
	}
	return max(1, window*(MaxWindow-1)/MaxWindow)
}
