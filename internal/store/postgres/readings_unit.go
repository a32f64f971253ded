package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/series"
)

// unitTables implements series.Unit.
type unitTables struct {
	db   *readingsDatabase
	unit fleet.ScaleUnit
}

func (u unitTables) Append(ctx context.Context, e series.Entry, mark []byte) error {
	return u.db.call(ctx, func(ctx context.Context) error {
		_, err := u.db.appends.Exec(ctx, `
			WITH mark AS (INSERT INTO reading_marks (unit, data) VALUES ($1, $2))
			INSERT INTO reading_log (unit, first_band, last_band, first_ns, last_ns, count, arrived, data)
			VALUES ($1, $3, $4, $5, $6, $7, $8, $9)`,
			u.unit, mark, e.FirstBand, e.LastBand, e.First, e.Last, e.Count, e.Arrived, e.Data)
		return err
	})
}

func (u unitTables) Backlog(ctx context.Context) (readings int, oldest time.Time, err error) {
	err = u.db.call(ctx, func(ctx context.Context) error {
		return u.db.pool.QueryRow(ctx,
			`SELECT coalesce(sum(count), 0), coalesce(min(arrived), now()) FROM reading_log WHERE unit = $1`,
			u.unit).Scan(&readings, &oldest)
	})
	return readings, oldest, err
}

func (u unitTables) queueHead(batch *pgx.Batch, head *series.Head) {
	query := batch.Queue(`SELECT version, seals, catalog FROM reading_heads WHERE unit = $1`, u.unit)
	forEachRow(query, []any{&head.Version, &head.Seals, &head.Catalog}, func() error { return nil })
}

func (u unitTables) Log(ctx context.Context, x series.Extent, limit int) (head series.Head, entries []series.Entry, err error) {
	err = u.db.snapshot(ctx, func(batch *pgx.Batch) {
		u.queueHead(batch, &head)
		query := batch.Queue(`
			SELECT id, first_band, last_band, first_ns, last_ns, count, arrived, data FROM (
				SELECT *, sum(count) OVER (ORDER BY id) - count AS earlier FROM reading_log
				WHERE unit = $1 AND last_band >= $2 AND first_band <= $3 AND last_ns >= $4 AND first_ns <= $5
			) log WHERE earlier < $6 ORDER BY id`,
			u.unit, x.FirstBand, x.LastBand, x.First, x.Last, limit)
		var e series.Entry
		forEachRow(query, []any{&e.ID, &e.FirstBand, &e.LastBand, &e.First, &e.Last, &e.Count, &e.Arrived, &e.Data}, func() error {
			entries = append(entries, e)
			return nil
		})
	})
	return head, entries, err
}

func (u unitTables) Blocks(ctx context.Context, x series.Extent) (head series.Head, blocks []series.Block, err error) {
	firstDay, lastDay := x.Days()
	err = u.db.snapshot(ctx, func(batch *pgx.Batch) {
		u.queueHead(batch, &head)
		query := batch.Queue(`
			SELECT id, day, hour, band, first_ns, last_ns, data FROM reading_blocks
			WHERE unit = $1 AND day BETWEEN $2 AND $3 AND band BETWEEN $4 AND $5 AND last_ns >= $6 AND first_ns <= $7`,
			u.unit, firstDay, lastDay, x.FirstBand, x.LastBand, x.First, x.Last)
		var b series.Block
		forEachRow(query, []any{&b.ID, &b.Day, &b.Hour, &b.Band, &b.First, &b.Last, &b.Data}, func() error {
			blocks = append(blocks, b)
			return nil
		})
	})
	return head, blocks, err
}

func (u unitTables) partition(day series.Day) string {
	return fmt.Sprintf("reading_blocks_%d_%s", u.unit, day.Start().Format("20060102"))
}

// createPartitions commits each by itself, as a new one locks the blocks of every unit.
func (u unitTables) createPartitions(ctx context.Context, blocks []series.Block) error {
	for i, block := range blocks {
		if i > 0 && block.Day == blocks[i-1].Day {
			continue
		}
		err := u.db.send(ctx, func(batch *pgx.Batch) {
			batch.Queue(`SELECT pg_advisory_xact_lock(hashtext('kingfleet reading partitions'))`)
			batch.Queue(fmt.Sprintf(
				`CREATE TABLE IF NOT EXISTS %s PARTITION OF reading_blocks FOR VALUES FROM (%[2]d, %d) TO (%[2]d, %[4]d)`,
				u.partition(block.Day), u.unit, block.Day, block.Day+1))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (u unitTables) Rewrite(ctx context.Context, change series.Change) error {
	if err := u.createPartitions(ctx, change.Added); err != nil {
		return err
	}
	return u.db.call(ctx, func(ctx context.Context) error {
		return pgx.BeginFunc(ctx, u.db.pool, func(tx pgx.Tx) error {
			head := change.Head
			moved, err := tx.Exec(ctx, `
				INSERT INTO reading_heads AS stored VALUES ($1, $2, $3, $4)
				ON CONFLICT (unit) DO UPDATE SET version = $2, seals = $3, catalog = $4 WHERE stored.version = $2 - 1`,
				u.unit, head.Version, head.Seals, head.Catalog)
			if err != nil {
				return err
			}
			if moved.RowsAffected() == 0 {
				return store.ErrStale
			}
			if err := tx.SendBatch(ctx, u.removals(change)).Close(); err != nil {
				return err
			}
			columns := []string{"unit", "day", "hour", "band", "id", "first_ns", "last_ns", "data"}
			_, err = tx.CopyFrom(ctx, pgx.Identifier{"reading_blocks"}, columns, pgx.CopyFromSlice(len(change.Added), func(i int) ([]any, error) {
				b := change.Added[i]
				return []any{u.unit, b.Day, b.Hour, b.Band, b.ID, b.First, b.Last, b.Data}, nil
			}))
			return err
		})
	})
}

func (u unitTables) removals(change series.Change) *pgx.Batch {
	var batch pgx.Batch
	batch.Queue(`DELETE FROM reading_log WHERE unit = $1 AND id = ANY($2)`, u.unit, change.Sealed)

	type place struct {
		day  series.Day
		band series.Band
	}
	ids := make(map[place][]int64)
	for _, b := range change.Removed {
		ids[place{b.Day, b.Band}] = append(ids[place{b.Day, b.Band}], b.ID)
	}
	for p, ids := range ids {
		batch.Queue(`DELETE FROM reading_blocks WHERE unit = $1 AND day = $2 AND band = $3 AND id = ANY($4)`, u.unit, p.day, p.band, ids)
	}
	for _, day := range change.Dropped {
		batch.Queue(`DROP TABLE ` + u.partition(day))
	}
	return &batch
}

func (u unitTables) Marks(ctx context.Context) (map[int64][]byte, error) {
	marks := make(map[int64][]byte)
	return marks, u.db.send(ctx, func(batch *pgx.Batch) {
		var id int64
		var mark []byte
		forEachRow(batch.Queue(`SELECT id, data FROM reading_marks WHERE unit = $1`, u.unit), []any{&id, &mark}, func() error {
			marks[id] = mark
			return nil
		})
	})
}

func (u unitTables) ReplaceMarks(ctx context.Context, ids []int64, mark []byte) error {
	return u.db.send(ctx, func(batch *pgx.Batch) {
		batch.Queue(`DELETE FROM reading_marks WHERE unit = $1 AND id = ANY($2)`, u.unit, ids)
		if mark != nil {
			batch.Queue(`INSERT INTO reading_marks (unit, data) VALUES ($1, $2)`, u.unit, mark)
		}
	})
}
