package series

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

// bandDaysAtOnce bounds what one transaction reads, at about a megabyte if devices report every ten minutes.
const bandDaysAtOnce = 32

// A cursor is a time, and how many readings of that very time have been seen.
const cursorFormat = "%d.%d"

func (s *Store) DeviceReadings(ctx context.Context, query store.ReadingQuery) (page []fleet.Reading, next string, err error) {
	extent := Between(query.From, query.To)
	var resumeAt int64
	var seen uint32
	if query.Cursor != "" {
		if _, err := fmt.Sscanf(query.Cursor, cursorFormat, &resumeAt, &seen); err != nil {
			return nil, "", fleet.Invalidf("cursor is %.40q; pass next from the page before, as it is", query.Cursor)
		}
		extent.First = max(extent.First, resumeAt)
	}

	skip := seen
	err = s.eachSpan(ctx, query.Unit, query.Device, extent, earliestFirst, func(readings []fleet.Reading) bool {
		for ; skip > 0 && len(readings) > 0 && readings[0].Time.UnixNano() == resumeAt; skip-- {
			readings = readings[1:]
		}
		page = append(page, readings...)
		return query.Limit <= 0 || len(page) <= query.Limit
	})
	if err != nil || query.Limit <= 0 || len(page) <= query.Limit {
		return page, "", err
	}

	page = page[:query.Limit]
	last := page[len(page)-1].Time
	if last.UnixNano() != resumeAt {
		seen = 0
	}
	seen += uint32(len(page) - slices.IndexFunc(page, func(r fleet.Reading) bool { return r.Time.Equal(last) }))
	return page, fmt.Sprintf(cursorFormat, last.UnixNano(), seen), nil
}

func (s *Store) LatestReading(ctx context.Context, unit fleet.ScaleUnit, device fleet.DeviceNumber) (fleet.Reading, error) {
	var lastSpan []fleet.Reading
	err := s.eachSpan(ctx, unit, device, Everything, latestFirst, func(readings []fleet.Reading) bool {
		lastSpan = readings
		return len(readings) == 0
	})
	switch {
	case err != nil:
		return fleet.Reading{}, err
	case len(lastSpan) == 0:
		return fleet.Reading{}, fleet.NotFoundf("the device has no stored reading")
	}
	return lastSpan[len(lastSpan)-1], nil
}

type direction bool

const earliestFirst, latestFirst direction = false, true

// eachSpan passes one device's readings to more, a span of days at a time, until it returns false.
// The spans double, so that a short page reads little and a month takes few round trips.
func (s *Store) eachSpan(
	ctx context.Context, unit fleet.ScaleUnit, device fleet.DeviceNumber, extent Extent,
	order direction, more func([]fleet.Reading) bool,
) error {
	band := bandOf(device)
	v, err := openView(ctx, s.unit(unit), filter{extent.ofBands(band, band), roaring.BitmapOf(device)})
	if err != nil {
		return err
	}
	days, bands, err := v.contents()
	if err != nil || len(bands) == 0 {
		return err
	}
	if order == latestFirst {
		slices.Reverse(days)
	}
	for count := 1; len(days) > 0; count = min(2*count, bandDaysAtOnce, len(days)) {
		span := spanOf(days[:count])
		days = days[count:]
		blocks, err := v.blocks(ctx, span)
		if err != nil {
			return err
		}
		readings, err := v.merge(band, blocks[band], span)
		if err != nil || !more(readings) {
			return err
		}
	}
	return nil
}

func (s *Store) ScanReadings(ctx context.Context, scan store.ReadingScan, yield func([]fleet.Reading) error) error {
	v, err := openView(ctx, s.unit(scan.Unit), filter{Between(scan.From, scan.To), scan.Devices})
	if err != nil {
		return err
	}
	days, bands, err := v.contents()
	if err != nil || len(days) == 0 {
		return err
	}
	span := spanOf(days)
	for group := range neighbors(bands, max(1, bandDaysAtOnce/len(days))) {
		blocks, err := v.blocks(ctx, span.ofBands(group[0], group[len(group)-1]))
		if err != nil {
			return err
		}
		for _, band := range group {
			readings, err := v.merge(band, blocks[band], span)
			if err != nil {
				return err
			}
			for _, own := range byDevice(readings) {
				if err := yield(own); err != nil {
					return err
				}
			}
		}
	}
	return nil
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

func (s *Store) ReadingDays(ctx context.Context, unit fleet.ScaleUnit) ([]time.Time, error) {
	v, err := openView(ctx, s.unit(unit), filter{Extent: Everything})
	if err != nil {
		return nil, err
	}
	days, _, err := v.contents()
	var starts []time.Time
	for _, day := range days {
		starts = append(starts, day.Start())
	}
	return starts, err
}
