package series

import (
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

const (
	hasSeqFlag = 1 << iota
	ownTimeFlag
	flagBits  = iota
	flagsMask = 1<<flagBits - 1
)

func flagsOf(r *reading.Reading) (flags uint64) {
	if r.HasSeq {
		flags |= hasSeqFlag
	}
	if r.OwnTime {
		flags |= ownTimeFlag
	}
	return flags
}

// A row is a reading's numbers, as both encodings hold them.
type row struct {
	device       fleet.DeviceNumber
	flags, seq   uint64
	at, received int64
}

func (r row) reading(fields []byte) reading.Reading {
	return reading.Reading{
		Device:     r.device,
		Time:       time.Unix(0, r.at).UTC(),
		ReceivedAt: time.Unix(0, r.received).UTC(),
		Seq:        r.seq,
		HasSeq:     r.flags&hasSeqFlag != 0,
		OwnTime:    r.flags&ownTimeFlag != 0,
		Fields:     reading.Fields(fields),
	}
}

func rowOf(r *reading.Reading) row {
	return row{device: r.Device, flags: flagsOf(r), seq: r.Seq, at: r.Time.UnixNano(), received: r.ReceivedAt.UnixNano()}
}

// newEntry does as little as it can, since every acknowledgment waits for it.
func newEntry(readings []reading.Reading) Entry {
	const mostNumberBytes = 40
	size := 0
	for i := range readings {
		size += mostNumberBytes + len(readings[i].Fields)
	}
	out := make(writer, 0, size)
	var previous int64
	for i := range readings {
		r := &readings[i]
		at := r.Time.UnixNano()
		out.uint(uint64(r.Device)<<flagBits | flagsOf(r))
		out.int(at - previous)
		out.int(r.ReceivedAt.UnixNano() - at)
		out.uint(r.Seq)
		out.text(string(r.Fields))
		previous = at
	}
	return Entry{Extent: extentOf(readings), Count: len(readings), Arrived: readings[0].ReceivedAt, Data: withChecksum(out)}
}

func (Entry) decode(data []byte, f *filter, visit visitor) (err error) {
	defer recoverDamage(&err)
	in, err := checked(data)
	for r := (row{}); len(in) > 0; {
		lead := in.uint()
		r.device, r.flags = fleet.DeviceNumber(lead>>flagBits), lead&flagsMask
		r.at += in.int()
		r.received = r.at + in.int()
		r.seq = in.uint()
		if fields := in.bytes(); f.holds(r.at) && f.wants(r.device) {
			visit(r, fields)
		}
	}
	return err
}
