package series

import (
	"math"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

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
