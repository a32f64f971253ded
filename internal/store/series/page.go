package series

import (
	"context"
	"math"
	"unsafe"

	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

// readingBytes is what a reading takes in memory beside its fields.
const readingBytes = int(unsafe.Sizeof(reading.Reading{}))

// A buffer holds decoded readings, and knows their weight in memory.
type buffer struct {
	readings []reading.Reading
	bytes    int
}

func (b *buffer) add(r row, fields []byte) {
	b.readings = append(b.readings, r.reading(fields))
	b.bytes += readingBytes + len(fields)
}

// leading returns how many of the first readings fit a count and a weight, and what they weigh. That is at least one.
func leading(readings []reading.Reading, most, mostBytes int) (count, bytes int) {
	for ; count < min(len(readings), most); count++ {
		weight := readingBytes + len(readings[count].Fields)
		if count > 0 && bytes+weight > mostBytes {
			break
		}
		bytes += weight
	}
	return count, bytes
}

// A position is a place in the order of readings: after some of those that are equal to a row.
type position struct {
	row
	passed int
}

// after returns the position that follows some readings, which followed p.
func (p position) after(readings []reading.Reading) position {
	next := position{row: rowOf(&readings[len(readings)-1])}
	if next.row == p.row {
		next.passed = p.passed
	}
	for i := len(readings) - 1; i >= 0 && rowOf(&readings[i]) == next.row; i-- {
		next.passed++
	}
	return next
}

// A page is the first readings after a position. It is picked from readings that come in any order, in bounded
// memory: whenever it overflows it drops its end, and narrows its filter so that what lies beyond is not even loaded.
type page struct {
	buffer
	filter          *filter
	from            position
	most, mostBytes int

	more bool // some readings follow
	end  row  // the last that is kept, if there are more
}

// page returns tidy readings. A most of 0 sets no limit on their number.
func (u unit) page(ctx context.Context, f filter, from position, most, mostBytes int) (p *page, err error) {
	if most <= 0 {
		most = math.MaxInt32
	}
	if f.firstDevice == f.lastDevice {
		f.First = max(f.First, from.at)
	}
	err = reread(func() error {
		p = &page{filter: new(f), from: from, most: most, mostBytes: mostBytes}
		return u.view(ctx, p.filter, earliestFirst, p.offer)
	})
	p.trim()
	return p, err
}

func (p *page) offer(r row, fields []byte) {
	switch order := r.compare(p.from.row); {
	case order < 0, p.more && r.compare(p.end) >= 0, r.repeats(p.from.row):
	case order == 0 && p.from.passed > 0:
		p.from.passed--
	default:
		if p.add(r, fields); p.bytes > p.mostBytes+p.mostBytes/4 || len(p.readings)/2 > p.most {
			p.trim()
		}
	}
}

func (p *page) trim() {
	all := tidy(p.readings)
	count, bytes := leading(all, p.most, p.mostBytes)
	p.buffer = buffer{all[:count], bytes}
	if count == len(all) {
		return
	}
	clear(all[count:])
	p.more, p.end = true, rowOf(&all[count-1])
	if *p.filter = *p.filter.of(p.filter.firstDevice, p.end.device); p.filter.firstDevice == p.end.device {
		p.filter.Last = p.end.at
	}
}
