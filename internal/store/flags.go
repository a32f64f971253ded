package store

import (
	"context"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

// Flags counts each device's messages that were not wholly understood. EraseTraces removes a count too.
type Flags interface {
	// AddFlags adds to the counts of some devices, which are in order of number, as reading.FlagCount.Plus does.
	AddFlags(ctx context.Context, counts []reading.FlagCount) error

	// Flagged returns the devices that were last flagged after a time.
	Flagged(ctx context.Context, after time.Time) (*roaring.Bitmap, error)

	// FlagCounts returns the counts of those of some devices that were last flagged after a time.
	FlagCounts(ctx context.Context, devices []fleet.DeviceNumber, after time.Time) ([]reading.FlagCount, error)
}
