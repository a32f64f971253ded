package console

import (
	"context"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/api"
	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

// narrowByFlags applies the filter "flagged", which reads the store only if it is given.
func (s *server) narrowByFlags(ctx context.Context, matches *roaring.Bitmap, wanted string) error {
	if wanted == "" {
		return nil
	}
	flagged, err := s.Store.Flagged(ctx, time.Now().Add(-reading.FlagLifetime))
	if err == nil {
		narrow(matches, wanted, flagged)
	}
	return err
}

// showWithFlags shows some devices, each with its count of flagged messages.
func (s *server) showWithFlags(ctx context.Context, w whereabouts, numbers ...fleet.DeviceNumber) (func(fleet.DeviceNumber) api.Device, error) {
	counts, err := s.Store.FlagCounts(ctx, numbers, time.Now().Add(-reading.FlagLifetime))
	byDevice := make(map[fleet.DeviceNumber]reading.FlagCount)
	for _, count := range counts {
		byDevice[count.Device] = count
	}
	return func(number fleet.DeviceNumber) api.Device {
		shown := w.show(s.Registry.At(number))
		shown.Flagged, shown.FlaggedAt = byDevice[number].Count, byDevice[number].LastAt
		return shown
	}, err
}
