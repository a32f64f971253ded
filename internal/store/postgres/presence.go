package postgres

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

// SavePresence locks traces in the order of their devices, so two nodes never deadlock.
func (s *Store) SavePresence(ctx context.Context, node string, online *roaring.Bitmap, events []device.TraceEvent) error {
	devices := make([]fleet.DeviceNumber, len(events))
	for i := range events {
		devices[i] = events[i].Device
	}
	return s.execute(ctx, `
		WITH saved AS (
			INSERT INTO presence (node, online) VALUES ($1, $2)
			ON CONFLICT (node) DO UPDATE SET online = excluded.online)
		INSERT INTO traces (device, events)
		SELECT device, (array_agg(event ORDER BY place))[count(*) - $5::int + 1:]
		FROM unnest($3::bigint[], $4::json[]) WITH ORDINALITY AS batch (device, event, place)
		GROUP BY device ORDER BY device
		ON CONFLICT (device) DO UPDATE
		SET events = (traces.events || excluded.events)[cardinality(traces.events) + cardinality(excluded.events) - $5 + 1:]`,
		node, bitmapColumn{online}, devices, events, device.TraceLength)
}

const selectOnline = `SELECT online FROM presence WHERE node IN (SELECT node FROM slots)`

func scanBitmap(row pgx.CollectableRow) (*roaring.Bitmap, error) {
	connected := roaring.New()
	return connected, row.Scan(bitmapColumn{connected})
}

func (s *Store) Online(ctx context.Context) (*roaring.Bitmap, error) {
	sets, err := selectAll(ctx, s.readers(ctx), scanBitmap, selectOnline)
	return roaring.FastOr(sets...), err
}

func (tx *commandTx) Online() (*roaring.Bitmap, error) {
	sets, err := collectIn(tx, tx.queue(selectOnline), scanBitmap)
	return roaring.FastOr(sets...), err
}

func (s *Store) Trace(ctx context.Context, dev fleet.DeviceNumber) ([]device.TraceEvent, error) {
	return selectAll(ctx, s.pool, func(row pgx.CollectableRow) (event device.TraceEvent, err error) {
		err = row.Scan(&event)
		event.Device = dev
		return event, err
	}, `SELECT unnest(events) FROM traces WHERE device = $1`, dev)
}
