package series

import (
	"context"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (s *Store) AppendReadings(ctx context.Context, unit fleet.ScaleUnit, readings []reading.Reading) error {
	if len(readings) == 0 {
		return nil
	}
	seconds := roaring.New()
	for second := range runs(readings, func(r *reading.Reading) uint64 { return uint64(r.Time.Unix()) }) {
		seconds.AddRange(second, second+uint64(reading.ValidFor/time.Second)+1)
	}
	mark, err := encodeMark(seconds)
	if err != nil {
		return err
	}
	return s.unit(unit).Append(ctx, newEntry(readings), mark)
}

func (s *Store) Marks(ctx context.Context, unit fleet.ScaleUnit) (store.Marks, error) {
	stored, err := s.unit(unit).Marks(ctx)
	if err != nil {
		return store.Marks{}, err
	}
	marks := store.Marks{Seconds: roaring.New()}
	for id, mark := range stored {
		seconds := roaring.New()
		if encoded, err := checked(mark); err != nil || seconds.UnmarshalBinary(encoded) != nil {
			s.unit(unit).report("a note of which rollups are due, in whose place the last day's are computed again,")
			now := time.Now()
			seconds = roaring.New()
			seconds.AddRange(uint64(now.Add(-dayLength).Unix()), uint64(now.Add(reading.ValidFor).Unix()))
		}
		marks.IDs = append(marks.IDs, id)
		marks.Seconds.Or(seconds)
	}
	return marks, nil
}

func (s *Store) SettleMarks(ctx context.Context, unit fleet.ScaleUnit, marks store.Marks) error {
	left, err := encodeMark(marks.Seconds)
	if err != nil {
		return err
	}
	return s.unit(unit).ReplaceMarks(ctx, marks.IDs, left)
}

// encodeMark returns nil if there is nothing to mark.
func encodeMark(seconds *roaring.Bitmap) ([]byte, error) {
	if seconds.IsEmpty() {
		return nil, nil
	}
	seconds.RunOptimize()
	encoded, err := seconds.ToBytes()
	return withChecksum(encoded), err
}
