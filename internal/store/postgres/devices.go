package postgres

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/commandtx"
)

// deviceBatch keeps each statement on many devices short.
const deviceBatch = 2000

// deviceColumns are in the order of deviceValues and scanDevice.
var deviceColumns = []string{
	"number", "id", "housing_unit", "neighborhood", "feeder", "rated_kw", "exempt", "tags", "attributes",
	"slot", "scale_unit", "key_hash", "enrolled_ns", "deleted",
	"gateway", "is_gateway", "deactivated", "key_unused", "past",
}

func deviceValues(d *device.Device) []any {
	return []any{
		d.Number, d.ID, d.HousingUnit, d.Neighborhood, d.Feeder, d.RatedKW, d.Exempt, d.Tags, d.Attributes,
		d.Slot, d.ScaleUnit, d.KeyHash[:], nanoTime(d.EnrolledAt), d.Deleted,
		d.Gateway, d.IsGateway, d.Deactivated, d.KeyUnused, d.History,
	}
}

func scanDevice(row pgx.CollectableRow) (d device.Device, err error) {
	err = row.Scan(
		&d.Number, &d.ID, &d.HousingUnit, &d.Neighborhood, &d.Feeder, &d.RatedKW, &d.Exempt, &d.Tags, &d.Attributes,
		&d.Slot, &d.ScaleUnit, hashColumn{&d.KeyHash}, (*nanoTime)(&d.EnrolledAt), &d.Deleted,
		&d.Gateway, &d.IsGateway, &d.Deactivated, &d.KeyUnused, &d.History, &d.Revision,
	)
	return d, err
}

var (
	insertDevice = `INSERT INTO devices (` + strings.Join(deviceColumns, ", ") + `, import, revision)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, 0, $20)`

	selectNewestDevices = `SELECT DISTINCT ON (number) ` + strings.Join(deviceColumns, ", ") + `, visible_from
		FROM visible_devices WHERE number = ANY($1) ORDER BY number, visible_from DESC`
)

func (s *Store) ReserveNumbers(ctx context.Context, count int) (first fleet.DeviceNumber, err error) {
	err = s.write(ctx, func(tx *commandTx) error {
		err := tx.readCounters()
		first = fleet.DeviceNumber(tx.counters.deviceNumbers)
		tx.counters.deviceNumbers += int64(count)
		return err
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
	for i := range devices {
		tx.queue(`DELETE FROM devices WHERE number = $1 AND import IN (SELECT import FROM visible_devices WHERE number = $1)`, devices[i].Number)
		tx.queue(insertDevice, append(deviceValues(&devices[i]), revision)...)
	}
	return nil
}

func (s *Store) AmendDevice(ctx context.Context, number fleet.DeviceNumber, now time.Time, amend func(*device.Device) error) (dev device.Device, err error) {
	err = s.write(ctx, func(tx *commandTx) error {
		found, err := collectIn(tx, tx.queue(selectNewestDevices, []fleet.DeviceNumber{number}), scanDevice)
		if err != nil || len(found) == 0 {
			return cmp.Or(err, store.ErrNoSuchNumber)
		}
		dev = found[0]
		if err := amend(&dev); err != nil {
			return err
		}
		base := tx.counters.deviceRevision
		err = tx.saveDevices(base, []device.Device{dev}, now)
		dev.Revision = base + 1
		return err
	})
	return dev, err
}

func (s *Store) EraseTraces(ctx context.Context, devices *roaring.Bitmap) error {
	return s.execute(ctx, `
		WITH counts AS (DELETE FROM flags WHERE device = ANY($1)), sessions AS (DELETE FROM mqtt_sessions WHERE device = ANY($1))
		DELETE FROM traces WHERE device = ANY($1)`, devices.ToArray())
}

// EraseRemarks goes by way of the commands that may address the devices, as remarks have no index by device.
func (s *Store) EraseRemarks(ctx context.Context, devices *roaring.Bitmap) error {
	for {
		removed, err := selectAll(ctx, s.pool, pgx.RowTo[bool], `
			DELETE FROM remarks WHERE ctid = ANY(ARRAY(
				SELECT ctid FROM remarks WHERE device = ANY($1) AND seq IN (
					SELECT seq FROM device_commands WHERE device = ANY($1)
					UNION SELECT seq FROM commands WHERE narrow_audience IS NULL)
				LIMIT $2))
			RETURNING true`, devices.ToArray(), pruneBatch)
		if err != nil || len(removed) < pruneBatch {
			return err
		}
	}
}

func (s *Store) PruneDeviceChanges(ctx context.Context, keep fleet.Revision) error {
	return s.execute(ctx, `DELETE FROM device_changes WHERE revision <= (SELECT device_revision FROM counters) - $1`, keep)
}

// logDeviceChange gives a change its revision, and has commands follow it.
func (tx *commandTx) logDeviceChange(base fleet.Revision, change store.DeviceChange, now time.Time) (fleet.Revision, error) {
	if err := tx.readCounters(); err != nil {
		return 0, err
	}
	if tx.counters.deviceRevision != base {
		return 0, store.ErrStale
	}
	tx.hasNews = true
	tx.counters.deviceRevision++
	tx.queue(`INSERT INTO device_changes (revision, numbers) VALUES ($1, $2)`, tx.counters.deviceRevision, bitmapColumn{change.All})
	return tx.counters.deviceRevision, commandtx.FollowDevices(tx, change, now)
}

func (s *Store) DeviceChanges(ctx context.Context, after fleet.Revision, yield func([]device.Device)) (fleet.Revision, error) {
	changed, latest, err := s.changedNumbers(ctx, after)
	if err != nil {
		return 0, err
	}
	for numbers := range slices.Chunk(changed.ToArray(), deviceBatch) {
		batch, err := selectAll(ctx, s.feed, scanDevice, selectNewestDevices, numbers)
		if err != nil {
			return 0, err
		}
		yield(batch)
	}
	return latest, nil
}

func (s *Store) changedNumbers(ctx context.Context, after fleet.Revision) (changed *roaring.Bitmap, latest fleet.Revision, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var (
		reserved uint64
		changes  [][]byte
	)
	err = s.feed.QueryRow(ctx, `
		SELECT device_revision, device_numbers, ARRAY(SELECT numbers FROM device_changes WHERE revision > $1 AND $1 > 0)
		FROM counters`, after).Scan(&latest, &reserved, &changes)
	if err != nil {
		return nil, 0, err
	}
	changed = roaring.New()
	if after+fleet.Revision(len(changes)) < latest { // none was read, or some are pruned
		changed.AddRange(0, reserved)
	}
	for _, encoded := range changes {
		numbers := roaring.New()
		if err := numbers.UnmarshalBinary(encoded); err != nil {
			return nil, 0, err
		}
		changed.Or(numbers)
	}
	return changed, latest, nil
}
