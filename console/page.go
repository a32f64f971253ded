package console

import (
	"math"
	"strconv"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
)

// Paging is part of the input of every list. huma fills only exported embedded types.
type Paging struct {
	Limit  int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
	Cursor string `query:"cursor" doc:"The next field of the page before."`
}

// position reads a cursor that is a number. The first page's is 0.
func (p Paging) position() (uint64, error) {
	if p.Cursor == "" {
		return 0, nil
	}
	position, err := strconv.ParseUint(p.Cursor, 10, 63)
	if err != nil {
		return 0, p.badCursor()
	}
	return position, nil
}

func (p Paging) badCursor() error {
	return fleet.Invalidf("cursor is %.40q; pass the next field of the page before, unchanged", p.Cursor)
}

func cursorAt[N ~int | ~uint32 | ~uint64](position N) string {
	return strconv.FormatUint(uint64(position), 10)
}

// devicesOn returns one page of a set of devices. The cursor is a device's
// number, so changes to the set neither repeat nor skip the others.
func (p Paging) devicesOn(set *roaring.Bitmap) (numbers []fleet.DeviceNumber, next string, err error) {
	first, err := p.position()
	if err != nil || first > math.MaxUint32 {
		return nil, "", p.badCursor()
	}
	members := set.Iterator()
	members.AdvanceIfNeeded(uint32(first))
	for members.HasNext() {
		if len(numbers) == p.Limit {
			return numbers, cursorAt(members.Next()), nil
		}
		numbers = append(numbers, members.Next())
	}
	return numbers, "", nil
}

// pageOf shows each of rows. Its items are never null.
func pageOf[R, T any](rows []R, next string, show func(R) T) api.Page[T] {
	items := make([]T, len(rows))
	for i, row := range rows {
		items[i] = show(row)
	}
	return api.Page[T]{Items: items, Next: next}
}

// slicePage returns one page of a list that is short enough to read whole.
func slicePage[T any](p Paging, all []T) (api.Page[T], error) {
	first, err := p.position()
	rest := all[min(first, uint64(len(all))):]
	page := api.Page[T]{Items: append([]T{}, rest[:min(p.Limit, len(rest))]...)}
	if len(rest) > p.Limit {
		page.Next = cursorAt(int(first) + p.Limit)
	}
	return page, err
}

// optional turns a zero value into nil, which JSON shows as null.
func optional[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
