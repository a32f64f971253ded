package postgres

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
)

// SavePresence locks traces in the order of their devices, so two nodes never deadlock.
func (b *Backend) SavePresence(ctx context.Context, node string, online *roaring.Bitmap, events []device.TraceEvent) error {
	devices := make([]fleet.DeviceNumber, len(events))
	for i := range events {
		devices[i] = events[i].Device
	}
	return b.execute(ctx, `
		WITH saved AS (
			INSERT INTO presence (node, online) VALUES (@node, @online)
			ON CONFLICT (node) DO UPDATE SET online = excluded.online)
		INSERT INTO traces (device, events)
		SELECT device, (array_agg(event ORDER BY place))[count(*) - @length::int + 1:]
		FROM unnest(@devices::bigint[], @events::json[]) WITH ORDINALITY AS batch (device, event, place)
		GROUP BY device ORDER BY device
		ON CONFLICT (device) DO UPDATE
		SET events = (traces.events || excluded.events)[cardinality(traces.events) + cardinality(excluded.events) - @length + 1:]`,
		pgx.NamedArgs{"node": node, "online": bitmapColumn{online}, "devices": devices, "events": events, "length": device.TraceLength})
}

func (r reader) Online() (*roaring.Bitmap, error) {
	return r.union(`SELECT online FROM presence WHERE node IN (SELECT node FROM slots)`)
}

// union returns the devices in any of the sets that a query selects.
func (r reader) union(query string) (*roaring.Bitmap, error) {
	sets, err := collect(r, func(row pgx.CollectableRow) (*roaring.Bitmap, error) {
		set := roaring.New()
		return set, row.Scan(bitmapColumn{set})
	}, query)
	return roaring.FastOr(sets...), err
}

func (b *Backend) EraseTraces(ctx context.Context, devices *roaring.Bitmap) error {
	return b.execute(ctx, `WITH counts AS (DELETE FROM flags WHERE device = ANY($1)) DELETE FROM traces WHERE device = ANY($1)`, devices.ToArray())
}

func (b *Backend) Trace(ctx context.Context, dev fleet.DeviceNumber) ([]device.TraceEvent, error) {
	return selectAll(ctx, b.pool, func(row pgx.CollectableRow) (event device.TraceEvent, err error) {
		err = row.Scan(&event)
		event.Device = dev
		return event, err
	}, `SELECT unnest(events) FROM traces WHERE device = $1`, dev)
}
