package postgres

import (
	"maps"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

func (r reader) ByID(id string) (*command.Record, error) { return r.findOne(`WHERE id = $1`, id) }

func (tx *transaction) ByID(id string) (*command.Record, error) {
	if record, ok := tx.preloaded[id]; ok {
		delete(tx.preloaded, id)
		return record, nil
	}
	return tx.reader.ByID(id)
}

// ByIdempotencyKey, like others here, repeats the condition of its partial index, or a cached plan could not use that.
func (r reader) ByIdempotencyKey(key string) (*command.Record, error) {
	return r.findOne(`WHERE idempotency_key = $1 AND idempotency_key <> ''`, key)
}

func (tx *transaction) ByReplaceKey(key string) (*command.Record, error) {
	return tx.findOne(`WHERE live_replace_key = $1 AND live_replace_key <> ''`, key)
}

func (tx *transaction) ChangedAfter(revision fleet.Revision) ([]*command.Record, error) {
	return tx.find(`WHERE revision > $1 ORDER BY revision`, revision)
}

func (tx *transaction) Live(near []fleet.DeviceNumber) ([]*command.Record, error) {
	if near == nil {
		return tx.find(`WHERE due_ns IS NOT NULL ORDER BY seq`)
	}
	return tx.find(`
		WHERE due_ns IS NOT NULL AND seq = ANY(ARRAY(
			SELECT seq FROM device_commands WHERE device = ANY($1)
			UNION SELECT seq FROM commands WHERE narrow_audience IS NULL))
		ORDER BY seq`, near)
}

func (r reader) Due(now time.Time, limit int) ([]*command.Record, error) {
	return r.find(`WHERE due_ns <= $1 ORDER BY due_ns, seq LIMIT $2`, nanoTime(now), limit)
}

func (tx *transaction) CountWaiting(device fleet.DeviceNumber) (count int, err error) {
	if count, ok := tx.waiting[device]; ok {
		return count, nil
	}
	err = tx.scan([]any{&count}, `SELECT count(*) FROM commands WHERE waiting_for = $1`, device)
	return count, err
}

// PreloadWaiting has the next round trip bring the counts.
func (tx *transaction) PreloadWaiting(devices []fleet.DeviceNumber) {
	if len(devices) == 0 {
		return
	}
	tx.waiting = make(map[fleet.DeviceNumber]int, len(devices))
	var device fleet.DeviceNumber
	var count int
	query := tx.queue(`SELECT device, (SELECT count(*) FROM commands WHERE waiting_for = device) FROM unnest($1::bigint[]) device`, devices)
	forEachRow(query, []any{&device, &count}, func() error {
		tx.waiting[device] = count
		return nil
	})
}

func (r reader) Exempt() (*roaring.Bitmap, error) { return r.union(`SELECT devices FROM exemptions`) }

func (tx *transaction) Exempt() (_ *roaring.Bitmap, err error) {
	if tx.exempt == nil {
		tx.exempt, err = tx.reader.Exempt()
	}
	return tx.exempt, err
}

func (tx *transaction) SaveExempt(devices *roaring.Bitmap) error {
	tx.exempt = devices
	tx.queue(`UPDATE exemptions SET devices = $1`, bitmapColumn{devices})
	return nil
}

func (r reader) Owed() (*roaring.Bitmap, error) { return r.union(`SELECT owed FROM exemptions`) }

func (tx *transaction) SaveOwed(devices *roaring.Bitmap) error {
	tx.queue(`UPDATE exemptions SET owed = $1`, bitmapColumn{devices})
	return nil
}

// Preload answers the next ByID for each of many ids from one query.
func (tx *transaction) Preload(ids []string) error {
	tx.preloaded = make(map[string]*command.Record)
	for _, id := range ids {
		tx.preloaded[id] = nil
	}
	wanted := slices.DeleteFunc(slices.Sorted(maps.Keys(tx.preloaded)), func(id string) bool { return !fitsText(id) })
	records, err := tx.find(`WHERE id = ANY($1)`, wanted)
	for _, record := range records {
		tx.preloaded[record.ID] = record
	}
	return err
}

// find returns commands abridged.
func (r reader) find(where string, args ...any) ([]*command.Record, error) {
	return collect(r, scanCommand, selectAbridged+where, args...)
}

// findOne returns nil if no command has the key.
func (r reader) findOne(where, key string) (*command.Record, error) {
	if !fitsText(key) {
		return nil, nil
	}
	records, err := collect(r, scanCommand, selectCommands+where, key)
	if len(records) == 0 {
		return nil, err
	}
	return records[0], err
}
