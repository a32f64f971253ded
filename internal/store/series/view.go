package series

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/store"
)

// bandDaysAtOnce bounds what one transaction lists, at about a megabyte of blocks if devices report every ten minutes.
const bandDaysAtOnce = 32

// maxRereads ends a read that the housekeeper keeps overtaking.
const maxRereads = 100

type direction bool

const earliestFirst, latestFirst direction = false, true

// reread repeats an attempt for as long as what it reads moves meanwhile.
func reread(attempt func() error) (err error) {
	for range maxRereads {
		if err = attempt(); !errors.Is(err, store.ErrStale) {
			break
		}
	}
	return err
}

// view visits each reading that passes a filter once, in many short transactions. Those of one
// device and time come in the order of their storing. After store.ErrStale, start again.
func (u unit) view(ctx context.Context, f *filter, order direction, visit visitor) error {
	head, entries, err := u.Log(ctx, f.Extent)
	if err != nil {
		return err
	}
	for first, viewed := head, int64(0); ; {
		err := u.eachListing(ctx, head, f, order, func(listed Head, blocks []Block) error {
			if listed.rewrites() != first.rewrites() && slices.ContainsFunc(blocks, func(b Block) bool { return b.version() > first.Version }) {
				return store.ErrStale // it may hold the readings of older blocks
			}
			// A later seal's blocks hold what was in entries.
			blocks = slices.DeleteFunc(blocks, func(b Block) bool { return b.version() <= viewed || b.version() > head.Version })
			return read(ctx, u, blocks, f, visit)
		})
		if err != nil {
			return err
		}
		began := false
		err = read(ctx, u, entries, f, func(r row, fields []byte) {
			began = true
			visit(r, fields)
		})
		if began || !errors.Is(err, store.ErrStale) {
			return err
		}
		// Catching up with a seal is quick. Starting again might never end while the log is busy.
		viewed = head.Version
		if head, entries, err = u.Log(ctx, f.Extent); err != nil {
			return err
		} else if head.Version == viewed {
			return store.ErrStale
		}
	}
}

// eachListing lists the blocks that may pass a filter, a few bands or days at a time.
func (u unit) eachListing(ctx context.Context, head Head, f *filter, order direction, use func(Head, []Block) error) error {
	c, err := u.catalog(ctx, head)
	if err != nil {
		return err
	}
	for extent := range c.extents(f, order) {
		if !f.overlaps(extent) {
			continue
		}
		listed, blocks, err := u.Blocks(ctx, extent.within(f.Extent))
		if err == nil {
			err = use(listed, inOrder(blocks))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// extents divides what a filter covers: by bands, or for a single device by days. Those spans
// double, so that a short page reads little and a month takes few round trips.
func (c catalog) extents(f *filter, order direction) iter.Seq[Extent] {
	maps.DeleteFunc(c, func(day Day, _ dayBands) bool { return !f.overlaps(day.Extent(WholeDay)) })
	days, bands := c.days(), roaring.New()
	for _, day := range c {
		bands.Or(day.all)
	}
	return func(yield func(Extent) bool) {
		if f.firstDevice < f.lastDevice {
			for group := range neighbors(bands.ToArray(), max(1, bandDaysAtOnce/max(1, len(days)))) {
				if !yield(spanOf(days).ofBands(group[0], group[len(group)-1])) {
					return
				}
			}
			return
		}
		if order == latestFirst {
			slices.Reverse(days)
		}
		for count := 1; len(days) > 0 && yield(spanOf(days[:count])); count = min(2*count, bandDaysAtOnce, len(days)) {
			days = days[count:]
		}
	}
}

func spanOf(days []Day) Extent {
	return Between(slices.Min(days).Start(), slices.Max(days).Start().Add(dayLength))
}

// neighbors yields sorted bands in groups that lie within width of each other.
func neighbors(bands []Band, width int) iter.Seq[[]Band] {
	return func(yield func([]Band) bool) {
		for _, group := range runs(bands, func(band *Band) Band { return *band / Band(width) }) {
			if !yield(group) {
				return
			}
		}
	}
}
