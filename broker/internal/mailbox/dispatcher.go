package mailbox

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"time"
)

// MaxDispatcherWindow leaves most packet ids free, so that one is quickly found and slowly reused.
const MaxDispatcherWindow = 16_384

// A Dispatcher empties the boxes of one connection: a device's own, or those of all
// the devices behind a gateway. No call looks at an idle box. Neither a dispatcher
// nor its boxes are safe for concurrent use.
type Dispatcher struct {
	index       *Index
	resendAfter time.Duration
	window      uint16
	packetID    uint16

	round *round // nil while there is nothing to send or await
}

// A round is a dispatcher's work under way.
type round struct {
	lines   [lineCount][]*Box
	flights map[uint16]flight // by packet id
	checkAt time.Time         // no flight is overdue before this
	late    []uint16          // the flights found overdue, oldest first
}

// spareRounds spares a broadcast the making of a round for each connection.
var spareRounds = sync.Pool{New: func() any { return &round{flights: make(map[uint16]flight)} }}

// A flight is a transmission that awaits its PUBACK.
type flight struct {
	box       *Box
	letter    *Letter
	overdueAt time.Time
	reported  bool // by NewlyOverdue
}

// A Transmission is one PUBLISH to make.
type Transmission struct {
	Box      *Box
	Letter   *Letter
	PacketID uint16 // 0 at QoS 0
	Repeat   bool   // of an earlier one with this packet id
}

// Prompt reports whether the letter could go out the moment that it was accepted:
// its box was open by then, and no rollout held it back.
func (t Transmission) Prompt() bool {
	return t.Letter.Rollout == nil && t.Letter.version.Load() > t.Box.version
}

// NewDispatcher returns a dispatcher that leaves at most window commands unacknowledged in all.
func (x *Index) NewDispatcher(window int, resendAfter time.Duration) Dispatcher {
	return Dispatcher{index: x, window: uint16(min(window, MaxDispatcherWindow)), resendAfter: resendAfter}
}

// Open queues all that a device is owed, even what it was sent before.
func (d *Dispatcher) Open(box *Box, acked bool) {
	box.open, box.acked = true, acked
	box.queue, box.version = d.index.lettersFor(box.Device.Number)
	d.lineUp(box)
}

// Offer queues a letter that has just arrived.
func (d *Dispatcher) Offer(box *Box, letter *Letter) {
	if box.open && letter.version.Load() > box.version {
		box.insert(letter)
		d.lineUp(box)
	}
}

// Busy reports whether anything waits to be sent or acknowledged.
func (d *Dispatcher) Busy() bool { return d.round != nil }

// Ready reports whether Next has anything to look at.
func (d *Dispatcher) Ready(now time.Time) bool {
	return d.moving(emergencyLine) || d.moving(normalLine) || d.Overdue(now)
}

// Overdue reports whether a PUBACK has been awaited too long.
func (d *Dispatcher) Overdue(now time.Time) bool {
	r := d.round
	if r != nil && len(r.late) == 0 && len(r.flights) > 0 && !now.Before(r.checkAt) {
		r.findLate(now, d.resendAfter)
	}
	return r != nil && len(r.late) > 0
}

// NewlyOverdue returns the transmissions whose PUBACK is overdue, each only the first time, and when they were made.
func (d *Dispatcher) NewlyOverdue(now time.Time) (overdue []Transmission, sentAt []time.Time) {
	if !d.Overdue(now) {
		return nil, nil
	}
	for _, id := range d.round.late {
		if f := d.round.flights[id]; !f.reported {
			f.reported = true
			d.round.flights[id] = f
			overdue = append(overdue, Transmission{Box: f.box, Letter: f.letter, PacketID: id})
			sentAt = append(sentAt, f.overdueAt.Add(-d.resendAfter))
		}
	}
	return overdue, sentAt
}

// Next returns the transmission to make now, if any. It asks the index at this
// last moment, so that nothing expired or withdrawn leaves a queue.
func (d *Dispatcher) Next(now time.Time) (Transmission, bool) {
	defer d.rest()
	for {
		var t Transmission
		switch {
		case d.moving(emergencyLine):
			t = d.serve(emergencyLine, now)
		case d.moving(normalLine):
			t = d.serve(normalLine, now)
		case d.Overdue(now):
			t = d.repeat(now)
		default:
			return t, false
		}
		if t.Letter != nil {
			return t, true
		}
	}
}

// Complete ends the flight with a packet id, and reports whether there was one.
func (d *Dispatcher) Complete(packetID uint16) (Transmission, bool) {
	r := d.round
	if r == nil {
		return Transmission{}, false
	}
	f, ok := r.flights[packetID]
	if ok {
		delete(r.flights, packetID)
		r.late = slices.DeleteFunc(r.late, func(id uint16) bool { return id == packetID })
		f.box.inFlight--
		d.lineUp(f.box)
		d.rest()
	}
	return Transmission{Box: f.box, Letter: f.letter, PacketID: packetID}, ok
}

func (d *Dispatcher) lineUp(box *Box) {
	for l := range lineCount {
		if box.waitsIn(l) && !box.inLine[l] {
			if d.round == nil {
				d.round = spareRounds.Get().(*round)
			}
			box.inLine[l] = true
			d.round.lines[l] = append(d.round.lines[l], box)
		}
	}
}

func (d *Dispatcher) moving(l line) bool {
	return d.round != nil && len(d.round.lines[l]) > 0 && len(d.round.flights) < l.share(int(d.window))
}

// serve takes one letter from the first box in a line, which then goes to the back.
func (d *Dispatcher) serve(l line, now time.Time) Transmission {
	box := d.round.lines[l][0]
	d.round.lines[l], box.inLine[l] = d.round.lines[l][1:], false
	defer d.lineUp(box)
	if !box.waitsIn(l) {
		return Transmission{}
	}
	t := Transmission{Box: box, Letter: box.pop()}
	if !d.index.owes(box.Device.Number, t.Letter, now) {
		return Transmission{}
	}
	if box.acked {
		t.PacketID = d.nextPacketID()
		box.inFlight++
		d.launch(t, now)
	}
	return t
}

func (d *Dispatcher) repeat(now time.Time) Transmission {
	id := d.round.late[0]
	d.round.late = d.round.late[1:]
	f := d.round.flights[id]
	if !f.box.open || !d.index.owes(f.box.Device.Number, f.letter, now) {
		d.Complete(id)
		return Transmission{}
	}
	f.overdueAt = now.Add(d.resendAfter)
	d.round.flights[id] = f
	return Transmission{Box: f.box, Letter: f.letter, PacketID: id, Repeat: true}
}

func (d *Dispatcher) launch(t Transmission, now time.Time) {
	if len(d.round.flights) == 0 {
		d.round.checkAt = now.Add(d.resendAfter)
	}
	d.round.flights[t.PacketID] = flight{box: t.Box, letter: t.Letter, overdueAt: now.Add(d.resendAfter)}
}

func (d *Dispatcher) nextPacketID() uint16 {
	for {
		d.packetID = d.packetID%math.MaxUint16 + 1 // never 0
		if _, taken := d.round.flights[d.packetID]; !taken {
			return d.packetID
		}
	}
}

// rest frees the memory of a round that is over.
func (d *Dispatcher) rest() {
	if r := d.round; r != nil && len(r.flights)+len(r.lines[emergencyLine])+len(r.lines[normalLine]) == 0 {
		*r = round{flights: r.flights}
		spareRounds.Put(r)
		d.round = nil
	}
}

func (r *round) findLate(now time.Time, resendAfter time.Duration) {
	r.checkAt = now.Add(resendAfter)
	for id, f := range r.flights {
		switch {
		case !now.Before(f.overdueAt):
			r.late = append(r.late, id)
		case f.overdueAt.Before(r.checkAt):
			r.checkAt = f.overdueAt
		}
	}
	slices.SortFunc(r.late, func(a, b uint16) int {
		x, y := r.flights[a], r.flights[b]
		return cmp.Or(x.overdueAt.Compare(y.overdueAt), inSendingOrder(x.letter, y.letter))
	})
}
