package postgres

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (tx *transaction) SaveRemarks(seq command.Seq, remarks map[fleet.DeviceNumber]command.Remark) error {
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
		tx.queue(`DELETE FROM remarks WHERE seq = $1 AND device = ANY($2)`, seq, silent)
	}
	if speaking != nil {
		tx.queue(`
			INSERT INTO remarks (seq, device, reason, result)
			SELECT $1, * FROM unnest($2::bigint[], $3::text[], $4::json[])
			ON CONFLICT (seq, device) DO UPDATE SET reason = excluded.reason, result = excluded.result`,
			seq, speaking, reasons, results)
	}
	return nil
}

// FirstRemarks goes device by device, so that PostgreSQL unpacks no result past the last.
func (b *Backend) FirstRemarks(ctx context.Context, seq command.Seq, devices []fleet.DeviceNumber) ([]command.Remark, error) {
	return selectAll(ctx, b.pool, func(row pgx.CollectableRow) (remark command.Remark, err error) {
		err = row.Scan(&remark.Reason, (*[]byte)(&remark.Result))
		return remark, err
	}, `
		WITH RECURSIVE page (place, size, reason, result) AS (
			SELECT 0, 0, NULL::text, NULL::text
			UNION ALL
			SELECT place + 1, size + coalesce(octet_length(r.reason), 0) + coalesce(octet_length(r.result), 0), r.reason, r.result
			FROM page LEFT JOIN LATERAL (
				SELECT reason, result::text FROM remarks WHERE seq = $1 AND device = ($2::bigint[])[place + 1] LIMIT 1) r ON true
			WHERE place < cardinality($2::bigint[]) AND size < $3)
		SELECT coalesce(reason, ''), result FROM page WHERE place > 0 ORDER BY place`, seq, devices, store.RemarkBytes)
}

// EraseRemarks goes by way of the commands that may address the devices, as remarks have no index by device.
func (b *Backend) EraseRemarks(ctx context.Context, devices *roaring.Bitmap) error {
	for {
		removed, err := selectAll(ctx, b.pool, pgx.RowTo[bool], `
			DELETE FROM remarks WHERE ctid = ANY(ARRAY(
				SELECT ctid FROM remarks WHERE device = ANY($1) AND seq IN (
					SELECT seq FROM device_commands WHERE device = ANY($1)
					UNION SELECT seq FROM commands WHERE narrow_audience IS NULL)
				LIMIT $2))
			RETURNING true`, devices.ToArray(), store.PruneBatch)
		if err != nil || len(removed) < store.PruneBatch {
			return err
		}
	}
}
