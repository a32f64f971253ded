package series

import (
	"context"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// A catalog says which bands have blocks on which days, so that nothing has to search for them.
type catalog map[Day]dayBands

type dayBands struct {
	all      *roaring.Bitmap
	unfolded *roaring.Bitmap // those with blocks of single hours
}

func (c catalog) add(day Day, band Band) {
	if _, ok := c[day]; !ok {
		c[day] = dayBands{roaring.New(), roaring.New()}
	}
	c[day].all.Add(band)
	c[day].unfolded.Add(band)
}

func (c catalog) days() []Day { return slices.Sorted(maps.Keys(c)) }

// next returns the head that follows h once the catalog is c.
func (c catalog) next(h Head) (Head, error) {
	var out writer
	for _, day := range c.days() {
		out.int(int64(day))
		for _, set := range []*roaring.Bitmap{c[day].all, c[day].unfolded} {
			set.RunOptimize()
			encoded, err := set.ToBytes()
			if err != nil {
				return Head{}, err
			}
			out.text(string(encoded))
		}
	}
	return Head{Version: h.Version + 1, Seals: h.Seals, Catalog: withChecksum(out)}, nil
}

// catalog makes a damaged one anew from the blocks. The next change then stores it.
func (u unit) catalog(ctx context.Context, head Head) (catalog, error) {
	if c, err := head.catalog(); err == nil {
		return c, nil
	}
	u.report("the index of blocks, which is being rebuilt,")
	_, blocks, err := u.Blocks(ctx, Everything)
	c := make(catalog)
	for _, block := range blocks {
		c.add(block.Day, block.Band)
	}
	return c, err
}

func (h Head) catalog() (catalog, error) {
	c := make(catalog)
	if h.Version == 0 {
		return c, nil
	}
	in, err := checked(h.Catalog)
	if err != nil {
		return nil, err
	}
	for len(in) > 0 {
		bands := dayBands{roaring.New(), roaring.New()}
		c[Day(in.int())] = bands
		for _, set := range []*roaring.Bitmap{bands.all, bands.unfolded} {
			if err := set.UnmarshalBinary(in.bytes()); err != nil {
				return nil, err
			}
		}
	}
	return c, nil
}
