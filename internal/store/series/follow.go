package series

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (s *Store) FollowReadings(ctx context.Context, follow store.ReadingFollow, yield func([]fleet.Reading)) (store.Bookmark, error) {
	unit, f := s.unit(follow.Unit), filter{Extent: Between(follow.From, time.Time{})}
	head, entries, position, err := unit.LogFrom(ctx, follow.After.Position)
	if err != nil {
		return follow.After, err
	}
	// A seal may have taken entries that were never seen. Whatever happens to them
	// next, they stay in blocks that are newer than the bookmark.
	if head.Seals != follow.After.Seals {
		if err := eachBlockAfter(ctx, unit, head, follow.After.Version, f, yield); err != nil {
			return follow.After, err
		}
	}
	readings, err := decodeEntries(entries, f)
	if err != nil {
		return follow.After, err
	}
	yield(readings)
	return store.Bookmark{Version: head.Version, Seals: head.Seals, Position: position}, nil
}

// eachBlockAfter yields the readings of the blocks that were made after a version.
func eachBlockAfter(ctx context.Context, unit Unit, head Head, version int64, f filter, yield func([]fleet.Reading)) error {
	c, err := head.catalog()
	if err != nil {
		return err
	}
	var readings []fleet.Reading
	for _, day := range c.days() {
		extent := day.Extent(WholeDay).within(f.Extent)
		if extent.First > extent.Last {
			continue
		}
		for group := range neighbors(c[day].all.ToArray(), bandDaysAtOnce) {
			_, blocks, err := unit.Blocks(ctx, extent.ofBands(group[0], group[len(group)-1]))
			if err != nil {
				return err
			}
			for _, block := range oldestFirst(blocks) {
				if block.ID>>blockIndexBits <= version {
					continue
				}
				if readings, err = appendBlock(readings[:0], block, f); err != nil {
					return err
				}
				yield(readings)
			}
		}
	}
	return nil
}
