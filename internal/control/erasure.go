package control

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/store"
)

const erasureBatch = 1000

type readingEraser interface {
	EraseReadings(ctx context.Context, unit fleet.ScaleUnit, devices *roaring.Bitmap) error
}

// EraseDeleted removes the readings, traces, remarks and allow-list entries of the devices
// that were deleted before a time. A device stays due until all are gone, whatever fails.
func (c *Control) EraseDeleted(ctx context.Context, readings readingEraser, before time.Time) (err error) {
	due := make(map[fleet.ScaleUnit][]device.Device)
	for number := range roaring.Values(c.registry.Unerased()) {
		if device := c.registry.At(number); device.Past().DeletedAt.Before(before) {
			due[device.ScaleUnit] = append(due[device.ScaleUnit], *device)
		}
	}
	for unit, devices := range due {
		numbers := store.ChangeOf(devices).All
		failed := readings.EraseReadings(ctx, unit, numbers)
		if failed == nil {
			failed = c.finishErasing(ctx, devices)
		}
		if !errors.Is(failed, store.ErrStale) { // a seal got in first, and the next call goes on
			err = errors.Join(err, failed)
		}
	}
	return err
}

func (c *Control) finishErasing(ctx context.Context, devices []device.Device) error {
	for batch := range slices.Chunk(devices, erasureBatch) {
		numbers := store.ChangeOf(batch).All
		if err := errors.Join(c.store.EraseTraces(ctx, numbers), c.store.EraseRemarks(ctx, numbers), c.eraseAllowEntries(ctx, batch)); err != nil {
			return err
		}
		err := c.editDevices(ctx, func(base fleet.Revision) error {
			for i := range batch {
				batch[i] = *c.registry.At(batch[i].Number) // an exemption that it kept may have ended
				batch[i].MarkErased()
			}
			return c.store.SaveDevices(ctx, base, batch, time.Now())
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// eraseAllowEntries spares an entry that has been added anew for the same id.
func (c *Control) eraseAllowEntries(ctx context.Context, devices []device.Device) error {
	for _, device := range devices {
		entries, err := c.store.AllowEntries(ctx, []string{device.ID})
		if entry := entries[device.ID]; entry.Claimed() && entry.Device == device.Number {
			err = c.store.DeleteAllowEntry(ctx, entry.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
