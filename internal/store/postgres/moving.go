package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/fleet/device"
	"github.com/kingfleet/kingfleet/internal/store"
)

// walk yields a query's rows as they come. They may be very many, so it has no timeout.
func walk[T any](ctx context.Context, b *Backend, yield func(T) error, scan pgx.RowToFunc[T], query string) error {
	rows, _ := b.pool.Query(ctx, query) // the rows carry the error
	defer rows.Close()
	for rows.Next() {
		value, err := scan(rows)
		if err != nil {
			return err
		}
		if err := yield(value); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (b *Backend) WalkTraces(ctx context.Context, yield func(store.DeviceTrace) error) error {
	return walk(ctx, b, yield, pgx.RowToStructByName[store.DeviceTrace], `SELECT device, to_json(events) AS events FROM traces`)
}

func (b *Backend) WalkCommands(ctx context.Context, yield func(store.WholeRecord) error) error {
	return walk(ctx, b, func(r *command.Record) error { return yield(store.WholeRecord{Record: r}) }, scanCommand, selectCommands)
}

func (b *Backend) WalkRemarks(ctx context.Context, yield func(store.CommandRemark) error) error {
	return walk(ctx, b, yield, func(row pgx.CollectableRow) (r store.CommandRemark, err error) {
		err = row.Scan(&r.Command, &r.Device, &r.Remark.Reason, (*[]byte)(&r.Remark.Result))
		return r, err
	}, `SELECT seq, device, reason, result FROM remarks`)
}

// RestoreDevices and RestoreTraces add what another backend had, just as it is. They are for a Staging.
func (b *Backend) RestoreDevices(ctx context.Context, batch []device.Device) error {
	return b.restore(ctx, "devices", len(batch), func(i int) row { return savedRow(&batch[i], batch[i].Revision) })
}

func (b *Backend) RestoreTraces(ctx context.Context, batch []store.DeviceTrace) error {
	return b.restore(ctx, "traces", len(batch), func(i int) row {
		return row{{"device", "bigint", batch[i].Device}, {"events", "json[]", batch[i].Events}}
	})
}

func (b *Backend) restore(ctx context.Context, table string, count int, rowOf func(i int) row) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return pgx.BeginFunc(ctx, b.pool, func(tx pgx.Tx) error { return copyInto(ctx, tx, table, count, rowOf) })
}
