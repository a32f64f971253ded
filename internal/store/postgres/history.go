package postgres

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
)

// widePage bounds the wide commands, with their large ledgers, that one query reads.
const widePage = 64

func (s *Store) Command(ctx context.Context, id string) (*command.Record, error) {
	return s.command(ctx, whereID, id, command.NoSuchCommand(id))
}

func (s *Store) CommandByIdempotencyKey(ctx context.Context, key string) (*command.Record, error) {
	return s.command(ctx, whereIdempotencyKey, key, fleet.ErrNotFound)
}

func (s *Store) command(ctx context.Context, where, key string, missing error) (*command.Record, error) {
	if !fitsText(key) {
		return nil, missing
	}
	records, err := selectAll(ctx, s.readers(ctx), scanCommand, selectCommands+where, key)
	if len(records) == 0 {
		return nil, cmp.Or(err, missing)
	}
	return records[0], nil
}

func (s *Store) commands(ctx context.Context, where string, args ...any) ([]*command.Record, error) {
	return selectAll(ctx, s.readers(ctx), scanCommand, selectAbridged+where, args...)
}

func (s *Store) ListCommands(ctx context.Context, q store.CommandQuery) ([]*command.Record, error) {
	before := min(cmp.Or(q.Before, math.MaxInt64), math.MaxInt64)
	switch {
	case q.Timed:
		return s.commands(ctx, `WHERE live_timed AND seq < $1 ORDER BY seq DESC LIMIT $2`, before, q.Limit)
	case q.Emergencies:
		return s.commands(ctx, `WHERE live_timed AND priority = 'emergency' AND seq < $1 ORDER BY seq DESC LIMIT $2`, before, q.Limit)
	case q.Held:
		return s.commands(ctx, `WHERE live_held AND seq < $1 ORDER BY seq DESC LIMIT $2`, before, q.Limit)
	case q.Device == nil:
		return s.commands(ctx, `WHERE seq < $1 ORDER BY seq DESC LIMIT $2`, before, q.Limit)
	}

	narrow, err := s.commands(ctx,
		`WHERE seq = ANY(ARRAY(SELECT seq FROM device_commands WHERE device = $1 AND seq < $2 ORDER BY seq DESC LIMIT $3))`,
		*q.Device, before, q.Limit)
	if err != nil {
		return nil, err
	}
	wide, err := s.wideCommands(ctx, *q.Device, q.Floor(narrow), before, q.Limit)
	if err != nil {
		return nil, err
	}
	both := append(narrow, wide...)
	slices.SortFunc(both, func(a, b *command.Record) int { return cmp.Compare(b.Seq, a.Seq) })
	return both[:min(q.Limit, len(both))], nil
}

func (s *Store) CountHeld(ctx context.Context) (int, error) {
	counts, err := selectAll(ctx, s.pool, pgx.RowTo[int], `SELECT count(*) FROM commands WHERE live_held`)
	if err != nil {
		return 0, err
	}
	return counts[0], nil
}

// wideCommands searches back until it has limit that address the device, or reaches floor. It reads only the ledgers of the rest.
func (s *Store) wideCommands(ctx context.Context, device fleet.DeviceNumber, floor, before command.Seq, limit int) ([]*command.Record, error) {
	var found []command.Seq
	for more := true; more && len(found) < limit; {
		page, err := selectAll(ctx, s.pool, func(row pgx.CollectableRow) (r command.Record, err error) {
			var ledger []byte
			if err := row.Scan(&r.Seq, &ledger); err != nil {
				return r, err
			}
			r.Ledger = new(command.Ledger)
			return r, r.Ledger.UnmarshalBinary(ledger)
		}, `SELECT seq, ledger FROM commands WHERE narrow_audience IS NULL AND seq > $1 AND seq < $2 ORDER BY seq DESC LIMIT $3`, floor, before, widePage)
		if err != nil {
			return nil, err
		}
		for _, record := range page {
			if before = record.Seq; record.Ledger.Addresses(device) {
				found = append(found, record.Seq)
			}
		}
		more = len(page) == widePage
	}
	if len(found) == 0 {
		return nil, nil
	}
	return s.commands(ctx, `WHERE seq = ANY($1)`, found[:min(limit, len(found))])
}

func (s *Store) Remarks(ctx context.Context, cmd command.Seq, devices []fleet.DeviceNumber) (map[fleet.DeviceNumber]command.Remark, error) {
	deliveries, err := selectAll(ctx, s.pool, func(row pgx.CollectableRow) (d command.Delivery, err error) {
		err = row.Scan(&d.Device, &d.Remark.Reason, (*[]byte)(&d.Remark.Result))
		return d, err
	}, `SELECT device, reason, result FROM remarks WHERE seq = $1 AND device = ANY($2)`, cmd, devices)
	remarks := make(map[fleet.DeviceNumber]command.Remark, len(deliveries))
	for _, delivery := range deliveries {
		remarks[delivery.Device] = delivery.Remark
	}
	return remarks, err
}

func (s *Store) LiveCommands(ctx context.Context) ([]*command.Record, fleet.Revision, error) {
	return s.snapshot(ctx, `WHERE due_ns IS NOT NULL`)
}

func (s *Store) CommandChanges(ctx context.Context, after fleet.Revision) ([]*command.Record, fleet.Revision, error) {
	return s.snapshot(ctx, `WHERE revision > $1 ORDER BY revision`, after)
}

// snapshot reads commands along with the latest revision, in one round trip.
// There may be very many, so it times out on silence rather than on the whole.
func (s *Store) snapshot(ctx context.Context, where string, args ...any) (records []*command.Record, latest fleet.Revision, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(callTimeout, func() { cancel(context.DeadlineExceeded) })
	defer silence.Stop()

	var batch pgx.Batch
	batch.Queue(`BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`)
	batch.Queue(`SELECT command_revision FROM counters`).QueryRow(func(row pgx.Row) error { return row.Scan(&latest) })
	batch.Queue(selectAbridged+where, args...).Query(func(rows pgx.Rows) (err error) {
		records, err = pgx.AppendRows(records, rows, func(row pgx.CollectableRow) (*command.Record, error) {
			silence.Reset(callTimeout)
			return scanCommand(row)
		})
		return err
	})
	batch.Queue(`COMMIT`)
	if err := s.feed.SendBatch(ctx, &batch).Close(); err != nil {
		return nil, 0, cmp.Or(context.Cause(ctx), err)
	}
	return records, latest, nil
}
