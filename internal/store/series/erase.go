package series

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// EraseReadings seals the log first, since only blocks can be rewritten.
func (s *Store) EraseReadings(ctx context.Context, id fleet.ScaleUnit, devices *roaring.Bitmap) error {
	unit := s.unit(id)
	backlog, _, err := unit.Backlog(ctx)
	for ; err == nil && backlog > 0; backlog -= sealSize {
		err = seal(ctx, unit)
	}
	if err != nil {
		return err
	}
	_, c, err := readCatalog(ctx, unit)
	if err != nil {
		return err
	}
	bands := roaring.New()
	for device := range roaring.Values(devices) {
		bands.Add(bandOf(device))
	}
	for _, day := range c.days() {
		for group := range neighbors(roaring.And(bands, c[day].all).ToArray(), bandDaysAtOnce) {
			if err := erase(ctx, unit, day.Extent(WholeDay).ofBands(group[0], group[len(group)-1]), devices); err != nil {
				return err
			}
		}
	}
	return nil
}

// erase writes again, without them, the blocks of an extent in which the devices have readings.
func erase(ctx context.Context, unit Unit, extent Extent, devices *roaring.Bitmap) error {
	head, blocks, err := unit.Blocks(ctx, extent)
	if err != nil {
		return err
	}
	var change Change
	for _, block := range oldestFirst(blocks) {
		readings, err := appendBlock(nil, block, filter{Extent: Everything})
		if err != nil {
			return err
		}
		count := len(readings)
		if readings = slices.DeleteFunc(readings, func(r fleet.Reading) bool { return devices.Contains(r.Device) }); len(readings) < count {
			change.Removed = append(change.Removed, block)
			change.pack(readings, block.Hour)
		}
	}
	c, err := head.catalog()
	if err != nil || len(change.Removed) == 0 {
		return err
	}
	return change.commit(ctx, unit, head, c)
}
