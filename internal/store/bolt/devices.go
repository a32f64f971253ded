package bolt

import (
	"cmp"
	"context"
	"encoding/json"
	"runtime"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/store"
)

// A device has a row for each version. One that an import wrote counts only once
// that import is published. The buckets' sequences count numbers and revisions.
var (
	devicesBucket       = []byte("devices")        // number, import or 0: device
	deviceChangesBucket = []byte("device_changes") // revision: bitmap of numbers
)

func deviceKey(number fleet.DeviceNumber, id store.ImportID) []byte {
	return slices.Concat(key32(number), key64(id))
}

func (tx *transaction) PutDevices(devices []device.Device, revision fleet.Revision) error {
	for _, device := range devices {
		device.Revision = revision
		if err := tx.dropVersions(device.Number, 0); err != nil {
			return err
		}
		if err := putJSON(tx.Bucket(devicesBucket), deviceKey(device.Number, 0), device); err != nil {
			return err
		}
	}
	return nil
}

func (tx *transaction) Device(number fleet.DeviceNumber) (device.Device, error) {
	versions, err := tx.versions(number)
	if len(versions) == 0 {
		return device.Device{}, cmp.Or(err, store.ErrNoSuchNumber)
	}
	return versions[0].Device, nil
}

func (tx *transaction) LogDevices(revision fleet.Revision, numbers *roaring.Bitmap) error {
	return putBitmap(tx.Bucket(deviceChangesBucket), key64(revision), numbers)
}

func (b *Backend) PruneDeviceChanges(ctx context.Context, keep fleet.Revision) error {
	for ctx.Err() == nil {
		end, err := read(ctx, b, func(tx *transaction) (end fleet.Revision, _ error) {
			changes := tx.Bucket(deviceChangesBucket)
			latest := fleet.Revision(changes.Sequence())
			if key, _ := changes.Cursor().First(); key != nil && fleet.Revision(last64(key))+keep <= latest {
				end = min(fleet.Revision(last64(key))+store.PruneBatch, latest-keep+1)
			}
			return end, nil
		})
		if err != nil || end == 0 {
			return err
		}
		if err := b.write(ctx, func(tx *transaction) error { return deleteBelow(tx.Bucket(deviceChangesBucket), key64(end)) }); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (b *Backend) DeviceChanges(ctx context.Context, after fleet.Revision, yield func([]device.Device)) (fleet.Revision, error) {
	changed := roaring.New()
	latest, err := read(ctx, b, func(tx *transaction) (fleet.Revision, error) {
		changes := tx.Bucket(deviceChangesBucket)
		latest := fleet.Revision(changes.Sequence())
		if latest > after && (after == 0 || changes.Get(key64(after+1)) == nil) {
			changed.AddRange(0, tx.Bucket(devicesBucket).Sequence())
			return latest, nil
		}
		for revision := after + 1; revision <= latest; revision++ {
			numbers, err := getBitmap(changes, key64(revision))
			if err != nil {
				return 0, err
			}
			changed.Or(numbers)
		}
		return latest, nil
	})
	if err != nil {
		return 0, err
	}

	// Decoding is most of a large fleet's start-up, so every core takes a batch.
	batches := slices.Collect(slices.Chunk(changed.ToArray(), store.DeviceBatch))
	for group := range slices.Chunk(batches, runtime.GOMAXPROCS(0)) {
		devices := make([][]device.Device, len(group))
		var reading errgroup.Group
		for i, numbers := range group {
			reading.Go(func() (err error) {
				devices[i], err = read(ctx, b, func(tx *transaction) ([]device.Device, error) { return tx.newestOf(numbers) })
				return err
			})
		}
		if err := cmp.Or(reading.Wait(), ctx.Err()); err != nil {
			return 0, err
		}
		for _, batch := range devices {
			yield(batch)
		}
	}
	return latest, nil
}

func (tx *transaction) newestOf(numbers []fleet.DeviceNumber) ([]device.Device, error) {
	devices := make([]device.Device, 0, len(numbers))
	for _, number := range numbers {
		versions, err := tx.versions(number)
		if err != nil {
			return nil, err
		}
		if len(versions) > 0 {
			devices = append(devices, versions[0].Device)
		}
	}
	return devices, nil
}

type deviceVersion struct {
	device.Device
	writtenBy store.ImportID
}

// versions returns a device's visible versions, newest first.
func (tx *transaction) versions(number fleet.DeviceNumber) (versions []deviceVersion, err error) {
	for key, encoded := range ascending(tx.Bucket(devicesBucket), key32(number)) {
		version := deviceVersion{writtenBy: store.ImportID(last64(key))}
		if err := json.Unmarshal(encoded, &version.Device); err != nil {
			return nil, err
		}
		if version.writtenBy != 0 {
			version.Revision = tx.publishedAt(version.writtenBy)
		}
		if version.Revision != 0 {
			versions = append(versions, version)
		}
	}
	slices.SortFunc(versions, func(a, b deviceVersion) int { return cmp.Compare(b.Revision, a.Revision) })
	return versions, nil
}

// dropVersions removes all but the newest keep of a device's visible versions.
func (tx *transaction) dropVersions(number fleet.DeviceNumber, keep int) error {
	versions, err := tx.versions(number)
	if err != nil {
		return err
	}
	for _, version := range versions[min(keep, len(versions)):] {
		if err := tx.Bucket(devicesBucket).Delete(deviceKey(number, version.writtenBy)); err != nil {
			return err
		}
	}
	return nil
}
