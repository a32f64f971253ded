package series

import (
	"context"
	"maps"
	"math"
	"slices"
	"sort"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

// A view reads part of a unit in many short transactions, and yet sees each
// reading once: if a seal comes between two of them, it reads the log again.
type view struct {
	unit   Unit
	filter filter
	head   Head
	log    []fleet.Reading // tidy
}

func openView(ctx context.Context, unit Unit, f filter) (*view, error) {
	v := &view{unit: unit, filter: f}
	return v, v.readLog(ctx)
}

func (v *view) readLog(ctx context.Context) error {
	head, entries, err := v.unit.Log(ctx, v.filter.Extent, math.MaxInt)
	if err != nil {
		return err
	}
	v.head = head
	v.log, err = decodeEntries(entries, v.filter)
	return err
}

// contents returns the days and the bands in which the view may have readings, in order.
func (v *view) contents() ([]Day, []Band, error) {
	c, err := v.head.catalog()
	if err != nil {
		return nil, nil, err
	}
	for i := range v.log {
		c.add(dayOf(v.log[i].Time.UnixNano()), bandOf(v.log[i].Device))
	}
	maps.DeleteFunc(c, func(day Day, _ dayBands) bool { return !day.Extent(WholeDay).Overlaps(v.filter.Extent) })

	bands := roaring.New()
	for _, day := range c {
		bands.Or(day.all)
	}
	return c.days(), slices.DeleteFunc(bands.ToArray(), func(band Band) bool {
		first := uint64(band) * bandSize
		return v.filter.devices != nil && !v.filter.devices.IntersectsWithInterval(first, first+bandSize)
	}), nil
}

// blocks returns the blocks of an extent that, with the log, hold each reading once.
func (v *view) blocks(ctx context.Context, extent Extent) (map[Band][]Block, error) {
	for ctx.Err() == nil {
		head, blocks, err := v.unit.Blocks(ctx, extent.within(v.filter.Extent))
		if err != nil || head.Seals == v.head.Seals {
			return byBand(blocks), err
		}
		if err := v.readLog(ctx); err != nil {
			return nil, err
		}
	}
	return nil, ctx.Err()
}

// merge returns one band's readings in an extent, from its blocks and the log.
func (v *view) merge(band Band, blocks []Block, extent Extent) (readings []fleet.Reading, err error) {
	f := filter{extent.within(v.filter.Extent), v.filter.devices}
	for _, block := range blocks {
		if readings, err = appendBlock(readings, block, f); err != nil {
			return nil, err
		}
	}
	i := sort.Search(len(v.log), func(i int) bool { return bandOf(v.log[i].Device) >= band })
	for ; i < len(v.log) && bandOf(v.log[i].Device) == band; i++ {
		if f.holds(v.log[i].Time.UnixNano()) {
			readings = append(readings, v.log[i])
		}
	}
	return tidy(readings), nil
}
