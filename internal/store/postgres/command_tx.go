package postgres

import (
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store/commandtx"
)

var _ commandtx.Tx = (*commandTx)(nil)

// A condition repeats that of its partial index, or a cached plan could not use the index.
const (
	whereID             = `WHERE id = $1`
	whereIdempotencyKey = `WHERE idempotency_key = $1 AND idempotency_key <> ''`
	whereReplaceKey     = `WHERE live_replace_key = $1 AND live_replace_key <> ''`
)

const selectOwed = `SELECT owed FROM exemptions`

func (tx *commandTx) ByID(id string) (*command.Record, error) {
	if record, ok := tx.preloaded[id]; ok {
		delete(tx.preloaded, id)
		return record, nil
	}
	return tx.findOne(whereID, id)
}

func (tx *commandTx) ByIdempotencyKey(key string) (*command.Record, error) {
	return tx.findOne(whereIdempotencyKey, key)
}

func (tx *commandTx) ByReplaceKey(key string) (*command.Record, error) {
	return tx.findOne(whereReplaceKey, key)
}

func (tx *commandTx) ChangedAfter(revision fleet.Revision) ([]*command.Record, error) {
	return tx.find(`WHERE revision > $1 ORDER BY revision`, revision)
}

func (tx *commandTx) Live(near []fleet.DeviceNumber) ([]*command.Record, error) {
	if near == nil {
		return tx.find(`WHERE due_ns IS NOT NULL ORDER BY seq`)
	}
	return tx.find(`
		WHERE due_ns IS NOT NULL AND seq = ANY(ARRAY(
			SELECT seq FROM device_commands WHERE device = ANY($1)
			UNION SELECT seq FROM commands WHERE narrow_audience IS NULL))
		ORDER BY seq`, near)
}

func (tx *commandTx) Due(now time.Time, limit int) ([]*command.Record, error) {
	return tx.find(`WHERE due_ns <= $1 ORDER BY due_ns, seq LIMIT $2`, nanoTime(now), limit)
}

func (tx *commandTx) CountWaiting(device fleet.DeviceNumber) (count int, err error) {
	if count, ok := tx.waiting[device]; ok {
		return count, nil
	}
	err = tx.scan(tx.queue(`SELECT count(*) FROM commands WHERE waiting_for = $1`, device), &count)
	return count, err
}

// preloadWaiting has the next round trip answer CountWaiting for many devices. Call it before any write.
func (tx *commandTx) preloadWaiting(devices []fleet.DeviceNumber) {
	if len(devices) == 0 {
		return
	}
	tx.waiting = make(map[fleet.DeviceNumber]int, len(devices))
	tx.queue(`SELECT device, (SELECT count(*) FROM commands WHERE waiting_for = device) FROM unnest($1::bigint[]) device`, devices).
		Query(func(rows pgx.Rows) error {
			var device fleet.DeviceNumber
			var count int
			_, err := pgx.ForEachRow(rows, []any{&device, &count}, func() error {
				tx.waiting[device] = count
				return nil
			})
			return err
		})
}

func (tx *commandTx) SaveRemarks(command command.Seq, remarks map[fleet.DeviceNumber]command.Remark) error {
	var (
		silent, speaking []fleet.DeviceNumber
		reasons          []string
		results          [][]byte
	)
	for device, remark := range remarks {
		if remark.Empty() {
			silent = append(silent, device)
			continue
		}
		speaking, reasons, results = append(speaking, device), append(reasons, remark.Reason), append(results, remark.Result)
	}
	if silent != nil {
		tx.queue(`DELETE FROM remarks WHERE seq = $1 AND device = ANY($2)`, command, silent)
	}
	if speaking != nil {
		tx.queue(`
			INSERT INTO remarks (seq, device, reason, result)
			SELECT $1, * FROM unnest($2::bigint[], $3::text[], $4::json[])
			ON CONFLICT (seq, device) DO UPDATE SET reason = excluded.reason, result = excluded.result`,
			command, speaking, reasons, results)
	}
	return nil
}

func (tx *commandTx) NextSeq() (command.Seq, error) {
	if err := tx.readCounters(); err != nil {
		return 0, err
	}
	tx.counters.commandSeq++
	return tx.counters.commandSeq, nil
}

func (tx *commandTx) NextRevision() (fleet.Revision, error) {
	if err := tx.readCounters(); err != nil {
		return 0, err
	}
	tx.hasNews = true
	tx.counters.commandRevision++
	return tx.counters.commandRevision, nil
}

func (tx *commandTx) Exempt() (*roaring.Bitmap, error) {
	if tx.exempt == nil {
		exempt := roaring.New()
		if err := tx.scan(tx.queue(`SELECT devices FROM exemptions`), bitmapColumn{exempt}); err != nil {
			return nil, err
		}
		tx.exempt = exempt
	}
	return tx.exempt, nil
}

func (tx *commandTx) SaveExempt(devices *roaring.Bitmap) error {
	tx.exempt = devices
	tx.queue(`UPDATE exemptions SET devices = $1`, bitmapColumn{devices})
	return nil
}

func (tx *commandTx) Owed() (*roaring.Bitmap, error) {
	owed := roaring.New()
	return owed, tx.scan(tx.queue(selectOwed), bitmapColumn{owed})
}

func (tx *commandTx) SaveOwed(devices *roaring.Bitmap) error {
	tx.queue(`UPDATE exemptions SET owed = $1`, bitmapColumn{devices})
	return nil
}

// Preload answers the next ByID for each of many ids from one query.
func (tx *commandTx) Preload(ids []string) error {
	tx.preloaded = make(map[string]*command.Record)
	var wanted []string
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		tx.preloaded[id] = nil
		if fitsText(id) {
			wanted = append(wanted, id)
		}
	}
	records, err := tx.find(`WHERE id = ANY($1)`, wanted)
	for _, record := range records {
		tx.preloaded[record.ID] = record
	}
	return err
}

// find returns commands abridged.
func (tx *commandTx) find(where string, args ...any) ([]*command.Record, error) {
	return collectIn(tx, tx.queue(selectAbridged+where, args...), scanCommand)
}

// findOne returns nil if no command has the key.
func (tx *commandTx) findOne(where, key string) (*command.Record, error) {
	if !fitsText(key) {
		return nil, nil
	}
	records, err := collectIn(tx, tx.queue(selectCommands+where, key), scanCommand)
	if len(records) == 0 {
		return nil, err
	}
	return records[0], err
}
