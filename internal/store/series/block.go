package series

import (
	"bytes"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

// A block's data is one zstd frame of varints:
//
//	the tick of times, and the tick of arrivals, in nanoseconds
//	a table of words: lists of field names, and values that are not short decimals
//	for each device: its number, the length of its rows, and the rows
//
// A row has its flags and the word that lists its names, its time, arrival and
// seq, and a value for each name. A number is the difference from the same one
// in the device's previous row, and so mostly takes a byte.

// nameEnd follows each name in a list. JSON text never holds it.
const nameEnd = 0

type blockEncoder struct {
	timeTick, arrivalTick int64
	words                 writer
	wordIndex             map[string]uint64

	// Scratch space for one row.
	names, values writer
}

// newBlock packs tidy readings of one band and one hour, or one WholeDay.
func newBlock(readings []reading.Reading, hour uint8) Block {
	e := extentOf(readings)
	return Block{Day: dayOf(e.First), Hour: hour, Band: e.FirstBand, First: e.First, Last: e.Last, Data: encodeBlock(readings, e.First)}
}

// encodeBlock measures times from first, the earliest of them.
func encodeBlock(readings []reading.Reading, first int64) []byte {
	e := blockEncoder{timeTick: int64(time.Second), arrivalTick: int64(time.Second), wordIndex: make(map[string]uint64)}
	for i := range readings {
		e.timeTick = tickFor(readings[i].Time, e.timeTick)
		e.arrivalTick = tickFor(readings[i].ReceivedAt, e.arrivalTick)
	}
	var body, rows writer
	for device, own := range byDevice(readings) {
		rows = e.appendRows(rows[:0], own, first)
		body.uint(uint64(device % bandSize))
		body.text(string(rows))
	}
	var out writer
	out.int(e.timeTick)
	out.int(e.arrivalTick)
	out.text(string(e.words))
	return compress(append(out, body...))
}

// tickFor returns the coarsest unit, tick or finer, that measures t exactly.
func tickFor(t time.Time, tick int64) int64 {
	for t.UnixNano()%tick != 0 {
		tick /= 1000
	}
	return tick
}

func (e *blockEncoder) appendRows(out writer, readings []reading.Reading, first int64) writer {
	previous := row{at: first}
	var history columns
	for i := range readings {
		r := &readings[i]
		e.names, e.values = e.names[:0], e.values[:0]
		column := 0
		for name, value := range r.Fields.All() {
			e.names = append(append(e.names, name...), nameEnd)
			if number, ok := parseDecimal(value); ok {
				e.values.uint(history.at(column).encode(number))
			} else {
				e.values.uint(e.word(value)<<placesBits | wordPlaces)
			}
			column++
		}
		names, known := e.wordIndex[string(e.names)] // this form of lookup copies nothing
		if !known {
			names = e.word(string(e.names))
		}
		at := r.Time.UnixNano()
		out.uint(names<<flagBits | flagsOf(r))
		out.int((at - previous.at) / e.timeTick)
		out.int(r.ReceivedAt.UnixNano()/e.arrivalTick - at/e.arrivalTick)
		out.int(int64(r.Seq - previous.seq))
		out = append(out, e.values...)
		previous = row{at: at, seq: r.Seq}
	}
	return out
}

func (e *blockEncoder) word(text string) uint64 {
	index, known := e.wordIndex[text]
	if !known {
		index = uint64(len(e.wordIndex))
		e.wordIndex[text] = index
		e.words.text(text)
	}
	return index
}

func (b Block) decode(data []byte, f *filter, visit visitor) (err error) {
	defer recoverDamage(&err)
	in, err := decompress(data)
	if err != nil {
		return err
	}
	timeTick, arrivalTick := in.int(), in.int()
	var words [][]byte
	for table := reader(in.bytes()); len(table) > 0; {
		words = append(words, table.bytes())
	}

	var fields []byte
	var history columns
	for len(in) > 0 {
		r := row{device: b.Band*bandSize + fleet.DeviceNumber(in.uint()), at: b.First}
		rows := reader(in.bytes())
		if !f.wants(r.device) {
			continue
		}
		clear(history)
		for len(rows) > 0 && r.at <= f.Last {
			lead := rows.uint()
			r.flags = lead & flagsMask
			r.at += rows.int() * timeTick
			r.received = (r.at/arrivalTick + rows.int()) * arrivalTick
			r.seq += uint64(rows.int())
			fields = appendFields(fields[:0], &rows, words[lead>>flagBits], words, &history)
			if f.holds(r.at) {
				visit(r, fields)
			}
		}
	}
	return nil
}

func appendFields(out []byte, values *reader, names []byte, words [][]byte, history *columns) []byte {
	for column := 0; len(names) > 0; column++ {
		if column > 0 {
			out = append(out, ',')
		}
		end := bytes.IndexByte(names, nameEnd)
		out = append(append(append(out, '"'), names[:end]...), '"', ':')
		names = names[end+1:]
		if code := values.uint(); code&placesMask == wordPlaces {
			out = append(out, words[code>>placesBits]...)
		} else {
			out = history.at(column).decode(code).append(out)
		}
	}
	return out
}
