package postgres

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (s *Store) StageImport(ctx context.Context, devices []device.Device, now time.Time, staged func(int)) (store.ImportID, error) {
	change := store.ChangeOf(devices)
	ids, err := selectAll(ctx, s.pool, pgx.RowTo[store.ImportID],
		`INSERT INTO imports (began_ns, numbers, exempt, moved) VALUES ($1, $2, $3, $4) RETURNING id`,
		nanoTime(now), bitmapColumn{change.All}, bitmapColumn{change.Exempt}, bitmapColumn{change.Moved})
	if err != nil {
		return 0, err
	}
	id, done := ids[0], 0
	for batch := range store.Batches(devices, deviceBatch, (*device.Device).Size) {
		if err := s.stage(ctx, id, batch); err != nil {
			return 0, err
		}
		done += len(batch)
		staged(done)
	}
	return id, nil
}

func (s *Store) stage(ctx context.Context, id store.ImportID, batch []device.Device) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	numbers := store.ChangeOf(batch).All
	rows := pgx.CopyFromSlice(len(batch), func(i int) ([]any, error) { return append(deviceValues(&batch[i]), id), nil })

	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		// The COPY goes before any lock: a node that pauses in it is not idle, so PostgreSQL would not end it.
		if _, err := tx.CopyFrom(ctx, pgx.Identifier{"devices"}, slices.Concat(deviceColumns, []string{"import"}), rows); err != nil {
			return err
		}
		open, err := tx.Exec(ctx, `SELECT FROM imports WHERE id = $1 AND began_ns IS NOT NULL FOR SHARE`, id)
		if err != nil {
			return err
		}
		if open.RowsAffected() == 0 {
			return store.ErrImportDiscarded
		}
		// Remove the versions that a newer one hides. Waiting for a row could deadlock with SaveDevices.
		_, err = tx.Exec(ctx, `
			DELETE FROM devices WHERE ctid = ANY(ARRAY(
				SELECT d.ctid
				FROM (SELECT number, import, rank() OVER (PARTITION BY number ORDER BY visible_from DESC) AS age
				      FROM visible_devices WHERE number = ANY($1)) v
				JOIN devices d USING (number, import)
				WHERE age > 1 AND d.number = ANY($1) FOR UPDATE OF d SKIP LOCKED))`, numbers.ToArray())
		return err
	})
}

func (s *Store) PublishImport(ctx context.Context, base fleet.Revision, id store.ImportID, now time.Time) error {
	return s.write(ctx, func(tx *commandTx) error {
		change := store.ChangeOf(nil)
		err := tx.scan(tx.queue(`SELECT numbers, exempt, moved FROM imports WHERE id = $1 AND began_ns IS NOT NULL FOR UPDATE`, id),
			bitmapColumn{change.All}, bitmapColumn{change.Exempt}, bitmapColumn{change.Moved})
		if errors.Is(err, pgx.ErrNoRows) {
			return store.ErrImportDiscarded
		}
		if err != nil {
			return err
		}
		revision, err := tx.logDeviceChange(base, change, now)
		tx.queue(`UPDATE imports SET revision = $2, began_ns = NULL, numbers = NULL, exempt = NULL, moved = NULL WHERE id = $1`, id, revision)
		return err
	})
}

type abandonedImport struct {
	id      store.ImportID
	numbers *roaring.Bitmap
}

// DiscardImports first closes each import, so that it cannot be published half removed.
func (s *Store) DiscardImports(ctx context.Context, before time.Time) error {
	abandoned, err := selectAll(ctx, s.pool, func(row pgx.CollectableRow) (abandonedImport, error) {
		found := abandonedImport{numbers: roaring.New()}
		err := row.Scan(&found.id, bitmapColumn{found.numbers})
		return found, err
	}, `UPDATE imports SET began_ns = NULL WHERE revision IS NULL AND (began_ns IS NULL OR began_ns < $1) RETURNING id, numbers`,
		nanoTime(before))
	for _, closed := range abandoned {
		err = errors.Join(err, s.removeImport(ctx, closed))
	}
	return err
}

func (s *Store) removeImport(ctx context.Context, closed abandonedImport) error {
	for numbers := range slices.Chunk(closed.numbers.ToArray(), deviceBatch) {
		if err := s.execute(ctx, `DELETE FROM devices WHERE number = ANY($1) AND import = $2`, numbers, closed.id); err != nil {
			return err
		}
	}
	return s.execute(ctx, `DELETE FROM imports WHERE id = $1`, closed.id)
}
