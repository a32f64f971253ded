package postgres

import (
	"context"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
)

func (b *Backend) AddFlags(ctx context.Context, counts []reading.FlagCount) error {
	return b.execute(ctx, `
		INSERT INTO flags SELECT * FROM json_populate_recordset(NULL::flags, $1)
		ON CONFLICT (device) DO UPDATE SET last_at = excluded.last_at,
			count = excluded.count + CASE WHEN excluded.last_at - flags.last_at < $2 THEN flags.count ELSE 0 END`,
		counts, reading.FlagLifetime)
}

func (b *Backend) Flagged(ctx context.Context, after time.Time) (*roaring.Bitmap, error) {
	devices, err := selectAll(ctx, b.pool, pgx.RowTo[fleet.DeviceNumber], `SELECT device FROM flags WHERE last_at > $1`, after)
	return roaring.BitmapOf(devices...), err
}

func (b *Backend) FlagCounts(ctx context.Context, devices []fleet.DeviceNumber, after time.Time) ([]reading.FlagCount, error) {
	return selectAll(ctx, b.pool, scanFlags, `SELECT device, count, last_at FROM flags WHERE device = ANY($1) AND last_at > $2 ORDER BY device`, devices, after)
}

func scanFlags(row pgx.CollectableRow) (c reading.FlagCount, err error) {
	err = row.Scan(&c.Device, &c.Count, &c.LastAt)
	c.LastAt = c.LastAt.UTC()
	return c, err
}
