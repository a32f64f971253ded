package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/store/series"
)

// pg_dump holds a weak lock on every table for as long as it runs. A statement
// that waits for a strong one behind it makes every later query wait too.

// lockPatience is the longest that queries wait behind a statement that needs a strong lock.
const lockPatience = "100ms"

func (u unitTables) partition(day series.Day) string {
	return fmt.Sprintf("reading_blocks_%d_%s", u.unit, day.Start().Format("20060102"))
}

// createPartitions attaches them, which unlike CREATE TABLE … PARTITION OF takes no strong lock on the parent.
func (u unitTables) createPartitions(ctx context.Context, blocks []series.Block) error {
	for i, block := range blocks {
		if i > 0 && block.Day == blocks[i-1].Day {
			continue
		}
		err := u.db.send(ctx, func(batch *pgx.Batch) {
			batch.Queue(`SELECT pg_advisory_xact_lock(hashtext('kingfleet reading partitions'))`)
			batch.Queue(fmt.Sprintf(`
				DO $$ BEGIN
					IF to_regclass('%s') IS NULL THEN
						CREATE TABLE %[1]s (LIKE reading_blocks INCLUDING STORAGE);
						ALTER TABLE reading_blocks ATTACH PARTITION %[1]s FOR VALUES FROM (%[2]d, %[3]d) TO (%[2]d, %[4]d);
					END IF;
				END $$`, u.partition(block.Day), u.unit, block.Day, block.Day+1))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// queueDrop fails its transaction rather than wait long.
func (u unitTables) queueDrop(batch *pgx.Batch, day series.Day) {
	batch.Queue(`SET LOCAL lock_timeout = '` + lockPatience + `'`)
	batch.Queue(`DROP TABLE IF EXISTS ` + u.partition(day))
}

func explainBusy(err error) error {
	if hasCode(err, lockNotAvailable) {
		return fmt.Errorf("old readings stay until the tables are free, as when pg_dump has finished: %w", err)
	}
	return err
}
