package series

import (
	"context"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (s *Store) FollowReadings(ctx context.Context, follow store.ReadingFollow, yield func([]reading.Reading)) (next store.Bookmark, err error) {
	u, f := s.unit(follow.Unit), newFilter(Between(follow.From, time.Time{}), nil)
	var some buffer
	visit := func(r row, fields []byte) {
		if some.add(r, fields); some.bytes >= pageBytes {
			yield(some.readings)
			some = buffer{readings: some.readings[:0]}
		}
	}
	err = reread(func() error {
		head, entries, position, err := u.LogFrom(ctx, follow.After.Position)
		if err == nil {
			err = read(ctx, u, entries, f, visit)
		}
		next = store.Bookmark{Version: head.Version, Seals: head.Seals, Position: position}
		if err != nil || head.Seals == follow.After.Seals {
			return err
		}
		// A seal may have taken entries that were never seen. Whatever happens to them
		// next, they stay in blocks that are newer than the bookmark.
		return u.eachListing(ctx, head, f, earliestFirst, func(_ Head, blocks []Block) error {
			return read(ctx, u, slices.DeleteFunc(blocks, func(b Block) bool { return b.version() <= follow.After.Version }), f, visit)
		})
	})
	if err != nil {
		return follow.After, err
	}
	yield(some.readings)
	return next, nil
}
