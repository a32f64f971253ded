package series

import (
	"math"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

// bandSize weighs the size of a sealed reading against the cost of finding one
// device's: a band's day is about 4,600 readings at one every ten minutes.
// It is part of the stored format, so a change needs a migration.
const bandSize = 32

// A Band is a run of consecutive devices whose readings share blocks.
type Band = uint32

func bandOf(device fleet.DeviceNumber) Band { return device / bandSize }

const dayLength = 24 * time.Hour

// A Day counts UTC days from the Unix epoch. It is the unit of retention.
type Day int32

func dayOf(unixNano int64) Day { return Day(unixNano / int64(dayLength)) }

// Start returns the day's midnight.
func (d Day) Start() time.Time { return time.Unix(0, int64(d)*int64(dayLength)).UTC() }

// Extent covers every band for one hour of the day, or for the WholeDay.
func (d Day) Extent(hour uint8) Extent {
	start := d.Start()
	if hour == WholeDay {
		return Between(start, start.Add(dayLength))
	}
	start = start.Add(time.Duration(hour) * time.Hour)
	return Between(start, start.Add(time.Hour))
}

// An Extent is a range of bands and a range of time. Both include their ends.
type Extent struct {
	FirstBand, LastBand Band
	First, Last         int64 // Unix nanoseconds
}

// Everything overlaps all readings.
var Everything = Between(time.Time{}, time.Time{})

// Between covers every band from one time until just before another. A zero time sets no bound.
func Between(from, to time.Time) Extent {
	// Sub saturates where UnixNano would overflow.
	sinceEpoch := func(t time.Time) int64 { return max(0, int64(t.Sub(time.Unix(0, 0)))) }
	e := Extent{LastBand: bandOf(math.MaxUint32), First: sinceEpoch(from), Last: math.MaxInt64}
	if !to.IsZero() {
		e.Last = sinceEpoch(to) - 1
	}
	return e
}

// Days returns the first and the last day that the extent touches.
func (e Extent) Days() (first, last Day) { return dayOf(e.First), dayOf(e.Last) }

// Overlaps reports whether a reading could lie in both extents.
func (e Extent) Overlaps(other Extent) bool {
	both := e.within(other)
	return both.FirstBand <= both.LastBand && both.First <= both.Last
}

func (e Extent) within(other Extent) Extent {
	return Extent{
		max(e.FirstBand, other.FirstBand), min(e.LastBand, other.LastBand),
		max(e.First, other.First), min(e.Last, other.Last),
	}
}

// Union returns the least extent that covers both.
func (e Extent) Union(other Extent) Extent {
	return Extent{
		min(e.FirstBand, other.FirstBand), max(e.LastBand, other.LastBand),
		min(e.First, other.First), max(e.Last, other.Last),
	}
}

func (e Extent) ofBands(first, last Band) Extent { return Extent{first, last, e.First, e.Last} }

func (e Extent) holds(unixNano int64) bool { return e.First <= unixNano && unixNano <= e.Last }

// extentOf returns the least extent that covers some readings.
func extentOf(readings []reading.Reading) Extent {
	e := Extent{FirstBand: math.MaxUint32, First: math.MaxInt64}
	for i := range readings {
		band, at := bandOf(readings[i].Device), readings[i].Time.UnixNano()
		e = e.Union(Extent{band, band, at, at})
	}
	return e
}

// A filter says which readings to decode. A visitor may narrow it as it goes.
type filter struct {
	Extent
	firstDevice, lastDevice fleet.DeviceNumber
	devices                 *roaring.Bitmap // nil for all
}

func newFilter(extent Extent, devices *roaring.Bitmap) *filter {
	return &filter{Extent: extent, lastDevice: math.MaxUint32, devices: devices}
}

// of returns the filter for a range of its devices.
func (f filter) of(first, last fleet.DeviceNumber) *filter {
	f.firstDevice, f.lastDevice, f.Extent = first, last, f.ofBands(bandOf(first), bandOf(last))
	return &f
}

func (f *filter) wants(device fleet.DeviceNumber) bool {
	return f.firstDevice <= device && device <= f.lastDevice && (f.devices == nil || f.devices.Contains(device))
}

func (f *filter) overlaps(e Extent) bool {
	return f.Overlaps(e) && (f.devices == nil || f.devices.IntersectsWithInterval(uint64(e.FirstBand)*bandSize, (uint64(e.LastBand)+1)*bandSize))
}
