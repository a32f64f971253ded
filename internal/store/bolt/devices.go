package bolt

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"go.etcd.io/bbolt"
	"golang.org/x/sync/errgroup"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/commandtx"
)

// A device has a row for each version. One that an import wrote counts only once
// that import is published. The buckets' sequences count numbers and revisions.
var (
	devicesBucket       = []byte("devices")        // number, import or 0: device
	deviceChangesBucket = []byte("device_changes") // revision: bitmap of numbers
)

// deviceBatch keeps each transaction on many devices to a few milliseconds.
const deviceBatch = 2000

func deviceKey(number fleet.DeviceNumber, id store.ImportID) []byte {
	return slices.Concat(key32(number), key64(id))
}

func (s *Store) ReserveNumbers(ctx context.Context, count int) (first fleet.DeviceNumber, err error) {
	err = s.write(ctx, func(tx *commandTx) error {
		devices := tx.Bucket(devicesBucket)
		first = fleet.DeviceNumber(devices.Sequence())
		return devices.SetSequence(devices.Sequence() + uint64(count))
	})
	return first, err
}

func (s *Store) SaveDevices(ctx context.Context, base fleet.Revision, devices []device.Device, now time.Time) error {
	return s.write(ctx, func(tx *commandTx) error { return tx.saveDevices(base, devices, now) })
}

func (tx *commandTx) saveDevices(base fleet.Revision, devices []device.Device, now time.Time) error {
	revision, err := tx.logDeviceChange(base, store.ChangeOf(devices), now)
	if err != nil {
		return err
	}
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

func (s *Store) AmendDevice(ctx context.Context, number fleet.DeviceNumber, now time.Time, amend func(*device.Device) error) (dev device.Device, err error) {
	err = s.write(ctx, func(tx *commandTx) error {
		versions, err := tx.versions(number)
		if err != nil || len(versions) == 0 {
			return cmp.Or(err, store.ErrNoSuchNumber)
		}
		dev = versions[0].Device
		if err := amend(&dev); err != nil {
			return err
		}
		base := fleet.Revision(tx.Bucket(deviceChangesBucket).Sequence())
		err = tx.saveDevices(base, []device.Device{dev}, now)
		dev.Revision = base + 1
		return err
	})
	return dev, err
}

func (s *Store) EraseTraces(_ context.Context, devices *roaring.Bitmap) error {
	return s.presence.Update(func(tx *bbolt.Tx) (err error) {
		for number := range roaring.Values(devices) {
			for _, bucket := range [][]byte{tracesBucket, flagsBucket, sessionsBucket} {
				err = errors.Join(err, tx.Bucket(bucket).Delete(key32(number)))
			}
		}
		return err
	})
}

func (s *Store) EraseRemarks(ctx context.Context, devices *roaring.Bitmap) error {
	for from := key64(0); from != nil && ctx.Err() == nil; {
		keys, err := read(s, func(tx *commandTx) (keys [][]byte, _ error) {
			keys, from = tx.findRemarks(devices, from)
			return keys, nil
		})
		if len(keys) > 0 {
			err = s.write(ctx, func(tx *commandTx) (err error) {
				for _, key := range keys {
					err = errors.Join(err, tx.Bucket(remarksBucket).Delete(key))
				}
				return err
			})
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// findRemarks searches a little way, skipping those of other devices, and says where to go on, if anywhere.
func (tx *commandTx) findRemarks(devices *roaring.Bitmap, from []byte) (keys [][]byte, rest []byte) {
	c := tx.Bucket(remarksBucket).Cursor()
	key, remark := c.Seek(from)
	for room := pruneBytes; key != nil && room > 0; {
		room -= max(len(remark), pruneBytes/pruneBatch)
		command, device := command.Seq(binary.BigEndian.Uint64(key)), binary.BigEndian.Uint32(key[8:])
		switch wanted := devices.NextValue(device); wanted {
		case int64(device):
			keys = append(keys, slices.Clone(key))
			key, remark = c.Next()
		case -1:
			key, remark = c.Seek(key64(command + 1))
		default:
			key, remark = c.Seek(remarkKey(command, fleet.DeviceNumber(wanted)))
		}
	}
	return keys, slices.Clone(key)
}

func (s *Store) PruneDeviceChanges(ctx context.Context, keep fleet.Revision) error {
	for ctx.Err() == nil {
		end, err := read(s, func(tx *commandTx) (end fleet.Revision, _ error) {
			changes := tx.Bucket(deviceChangesBucket)
			latest := fleet.Revision(changes.Sequence())
			if key, _ := changes.Cursor().First(); key != nil && fleet.Revision(last64(key))+keep <= latest {
				end = min(fleet.Revision(last64(key))+pruneBatch, latest-keep+1)
			}
			return end, nil
		})
		if err != nil || end == 0 {
			return err
		}
		if err := s.write(ctx, func(tx *commandTx) error { return deleteBelow(tx.Bucket(deviceChangesBucket), key64(end)) }); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (s *Store) DeviceChanges(ctx context.Context, after fleet.Revision, yield func([]device.Device)) (fleet.Revision, error) {
	changed := roaring.New()
	latest, err := read(s, func(tx *commandTx) (fleet.Revision, error) {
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
	batches := slices.Collect(slices.Chunk(changed.ToArray(), deviceBatch))
	for group := range slices.Chunk(batches, runtime.GOMAXPROCS(0)) {
		devices := make([][]device.Device, len(group))
		var reading errgroup.Group
		for i, numbers := range group {
			reading.Go(func() (err error) {
				devices[i], err = read(s, func(tx *commandTx) ([]device.Device, error) { return tx.newestOf(numbers) })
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

func (tx *commandTx) newestOf(numbers []fleet.DeviceNumber) ([]device.Device, error) {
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

// logDeviceChange gives a change its revision, and has commands follow it.
func (tx *commandTx) logDeviceChange(base fleet.Revision, change store.DeviceChange, now time.Time) (fleet.Revision, error) {
	changes := tx.Bucket(deviceChangesBucket)
	if changes.Sequence() != uint64(base) {
		return 0, store.ErrStale
	}
	tx.hasNews = true
	revision, err := changes.NextSequence()
	if err != nil {
		return 0, err
	}
	if err := putBitmap(changes, key64(revision), change.All); err != nil {
		return 0, err
	}
	return fleet.Revision(revision), commandtx.FollowDevices(tx, change, now)
}

type deviceVersion struct {
	device.Device
	writtenBy store.ImportID
}

// versions returns a device's visible versions, newest first.
func (tx *commandTx) versions(number fleet.DeviceNumber) (versions []deviceVersion, err error) {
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
func (tx *commandTx) dropVersions(number fleet.DeviceNumber, keep int) error {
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
