package postgres

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
)

// widePage bounds the wide commands, with their large ledgers, that one query reads.
const widePage = 64

func (r reader) Commands(q store.CommandQuery) ([]*command.Record, error) {
	const page = ` seq < $1 ORDER BY seq DESC LIMIT $2`
	switch before := bound(q.Before); {
	case q.Timed:
		return r.find(`WHERE live_timed AND`+page, before, q.Limit)
	case q.Emergencies:
		return r.find(`WHERE live_timed AND priority = 'emergency' AND`+page, before, q.Limit)
	case q.Held:
		return r.find(`WHERE live_held AND`+page, before, q.Limit)
	case q.Rollouts:
		return r.find(`WHERE due_ns IS NOT NULL AND rollout IS NOT NULL AND`+page, before, q.Limit)
	case q.CancelsOf != "":
		return r.find(`WHERE name = 'cancel' AND params->>'id' = $3 AND`+page, before, q.Limit, q.CancelsOf)
	case q.Device != nil:
		return r.find(`WHERE seq = ANY(ARRAY(SELECT seq FROM device_commands WHERE device = $3 AND`+page+`))`, before, q.Limit, *q.Device)
	default:
		return r.find(`WHERE`+page, before, q.Limit)
	}
}

// bound turns a query's Before into a seq that fits its column.
func bound(before command.Seq) command.Seq { return min(cmp.Or(before, math.MaxInt64), math.MaxInt64) }

// WideCommands reads only the ledgers of those that do not address the device.
func (r reader) WideCommands(q store.CommandQuery, floor command.Seq) ([]*command.Record, error) {
	var found []command.Seq
	for before, more := bound(q.Before), true; more && len(found) < q.Limit; {
		page, err := collect(r, func(row pgx.CollectableRow) (record command.Record, err error) {
			record.Ledger = new(command.Ledger)
			err = row.Scan(&record.Seq, ledgerColumn{record.Ledger})
			return record, err
		}, `SELECT seq, ledger FROM commands WHERE narrow_audience IS NULL AND seq > $1 AND seq < $2 ORDER BY seq DESC LIMIT $3`, floor, before, widePage)
		if err != nil {
			return nil, err
		}
		for _, record := range page {
			if before = record.Seq; record.Ledger.Addresses(*q.Device) {
				found = append(found, record.Seq)
			}
		}
		more = len(page) == widePage
	}
	if len(found) == 0 {
		return nil, nil
	}
	return r.find(`WHERE seq = ANY($1)`, found[:min(q.Limit, len(found))])
}

func (b *Backend) CountHeld(ctx context.Context) (count int, err error) {
	err = readerOn(ctx, b.pool).scan([]any{&count}, `SELECT count(*) FROM commands WHERE live_held`)
	return count, err
}

func (b *Backend) LiveCommands(ctx context.Context) ([]*command.Record, fleet.Revision, error) {
	return b.snapshot(ctx, `WHERE due_ns IS NOT NULL`)
}

func (b *Backend) CommandChanges(ctx context.Context, after fleet.Revision) ([]*command.Record, fleet.Revision, error) {
	return b.snapshot(ctx, `WHERE revision > $1 ORDER BY revision`, after)
}

// snapshot reads commands along with the latest revision, in one round trip.
// There may be very many, so it times out on silence rather than on the whole.
func (b *Backend) snapshot(ctx context.Context, where string, args ...any) (records []*command.Record, latest fleet.Revision, err error) {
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
	if err := b.feed.SendBatch(ctx, &batch).Close(); err != nil {
		return nil, 0, cmp.Or(context.Cause(ctx), err)
	}
	return records, latest, nil
}

const (
	withTrait = ` trait <> '' AND trait = @trait AND place_ns >= @since AND (place_ns, seq) < (@below, @below_seq) `
	lastFirst = ` ORDER BY place_ns DESC, seq DESC LIMIT @limit `

	whereTrait     = `WHERE` + withTrait + lastFirst
	whereTraitNear = `WHERE seq = ANY(ARRAY(
		(SELECT DISTINCT ON (place_ns, seq) seq FROM device_commands WHERE device = ANY(@near) AND` + withTrait + lastFirst + `)
		UNION ALL (SELECT seq FROM commands WHERE narrow_audience IS NULL AND` + withTrait + lastFirst + `)))` + lastFirst
)

func (r reader) ByTrait(q command.TraitQuery) ([]*command.Record, error) {
	args := pgx.NamedArgs{"trait": string(q.Trait), "since": 0, "below": int64(math.MaxInt64), "below_seq": q.Below.Seq, "limit": q.Limit, "near": q.Near}
	if !q.Since.IsZero() {
		args["since"] = q.Since.UnixNano()
	}
	if q.Below.Seq != 0 {
		args["below"] = q.Below.At.UnixNano()
	}
	if q.Emergencies {
		return r.find(`WHERE priority = 'emergency' AND`+withTrait+lastFirst, args)
	}
	if q.Near == nil {
		return r.find(whereTrait, args)
	}
	return r.find(whereTraitNear, args)
}
