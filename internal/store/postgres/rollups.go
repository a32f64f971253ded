package postgres

import (
	"context"
	"math"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/reading"
	"github.com/kingfleet/kingfleet/internal/store"
	"github.com/kingfleet/kingfleet/internal/store/series"
)

// rollupWalkSize is how many rows WalkRollups reads at a time.
const rollupWalkSize = 256

// intoRollups decodes the one column of a query.
func (r *Readings) intoRollups(query *pgx.QueuedQuery, rollups *[]reading.Rollup) {
	var data []byte
	forEachRow(query, []any{&data}, func() error {
		*rollups = r.AppendSoundRollups(*rollups, data)
		return nil
	})
}

func (r *Readings) Rollups(ctx context.Context, query store.RollupQuery) (rollups []reading.Rollup, err error) {
	if !fitsText(query.Name) || !fitsText(string(query.Scope)) {
		return nil, nil
	}
	span := series.Between(query.From, query.To)
	err = r.main.send(ctx, func(batch *pgx.Batch) {
		r.intoRollups(batch.Queue(`
			SELECT data FROM rollups WHERE scope = @scope AND name = @name AND start_ns BETWEEN @first AND @last
			ORDER BY start_ns LIMIT nullif(@limit, 0)`,
			pgx.NamedArgs{"scope": query.Scope, "name": query.Name, "first": span.First, "last": span.Last, "limit": query.Limit}), &rollups)
	})
	return rollups, err
}

func (r *Readings) RollupChanges(ctx context.Context, after fleet.Revision) (rollups []reading.Rollup, latest fleet.Revision, err error) {
	err = r.main.snapshot(ctx, func(batch *pgx.Batch) {
		r.intoRollups(batch.Queue(`SELECT data FROM rollup_feed WHERE revision > $1 ORDER BY revision`, min(after, math.MaxInt64)), &rollups)
		batch.Queue(`SELECT coalesce(max(revision), 0) FROM rollup_feed`).QueryRow(func(row pgx.Row) error { return row.Scan(&latest) })
	})
	return rollups, latest, err
}

func (r *Readings) RollupParts(ctx context.Context, start time.Time) ([]store.RollupPart, error) {
	return r.parts(ctx, `start_ns = $1 ORDER BY unit`, start.UnixNano())
}

func (r *Readings) parts(ctx context.Context, where string, args ...any) (parts []store.RollupPart, err error) {
	err = r.main.send(ctx, func(batch *pgx.Batch) {
		var start int64
		var unit fleet.ScaleUnit
		var data []byte
		query := batch.Queue(`SELECT start_ns, unit, data FROM rollup_parts WHERE `+where, args...)
		forEachRow(query, []any{&start, &unit, &data}, func() error {
			parts = append(parts, store.RollupPart{Unit: unit, Start: time.Unix(0, start).UTC(), Rollups: r.AppendSoundRollups(nil, data)})
			return nil
		})
	})
	return parts, err
}

func (r *Readings) SaveRollups(ctx context.Context, saved store.RollupBatch) error {
	return r.main.sendFenced(ctx, saved.Lease, func(batch *pgx.Batch) {
		// The lock numbers saves in commit order, so that no follower skips one.
		batch.Queue(`SELECT pg_advisory_xact_lock(hashtext('kingfleet rollups'))`)
		for _, part := range saved.Parts {
			batch.Queue(`INSERT INTO rollup_parts VALUES ($1, $2, $3) ON CONFLICT (start_ns, unit) DO UPDATE SET data = $3`,
				part.Start.UnixNano(), part.Unit, series.EncodeRollups(part.Rollups...))
		}
		for _, rollup := range saved.Rollups {
			key := []any{rollup.Scope, rollup.Name, rollup.Start.UnixNano()}
			if rollup.Devices == 0 {
				batch.Queue(`DELETE FROM rollups WHERE (scope, name, start_ns) = ($1, $2, $3)`, key...)
				continue
			}
			batch.Queue(`INSERT INTO rollups VALUES ($1, $2, $3, $4) ON CONFLICT (scope, name, start_ns) DO UPDATE SET data = $4`,
				append(key, series.EncodeRollups(rollup))...)
		}
		if len(saved.Rollups) > 0 {
			batch.Queue(`INSERT INTO rollup_feed SELECT coalesce(max(revision), 0) + 1, $1 FROM rollup_feed`, series.EncodeRollups(saved.Rollups...))
			batch.Queue(`DELETE FROM rollup_feed WHERE revision <= (SELECT max(revision) FROM rollup_feed) - $1`, store.RollupFeedLength)
		}
	})
}

func (r *Readings) PruneRollups(ctx context.Context, partsBefore, rollupsBefore time.Time) error {
	return r.main.send(ctx, func(batch *pgx.Batch) {
		batch.Queue(`DELETE FROM rollup_parts WHERE start_ns < $1`, series.Between(partsBefore, time.Time{}).First)
		batch.Queue(`DELETE FROM rollups WHERE start_ns < $1`, series.Between(rollupsBefore, time.Time{}).First)
	})
}

func (r *Readings) WalkRollups(ctx context.Context, yield func(store.RollupBatch) error) error {
	epoch := time.Unix(0, -1)
	for last := (reading.Rollup{Start: epoch}); ; {
		var rollups []reading.Rollup
		err := r.main.send(ctx, func(batch *pgx.Batch) {
			r.intoRollups(batch.Queue(`
				SELECT data FROM rollups WHERE (scope, name, start_ns) > ($1, $2, $3) ORDER BY scope, name, start_ns LIMIT $4`,
				last.Scope, last.Name, last.Start.UnixNano(), rollupWalkSize), &rollups)
		})
		if err != nil {
			return err
		}
		if len(rollups) == 0 {
			break
		}
		last = rollups[len(rollups)-1]
		if err := yield(store.RollupBatch{Rollups: rollups}); err != nil {
			return err
		}
	}
	for last := (store.RollupPart{Start: epoch}); ; {
		parts, err := r.parts(ctx, `(start_ns, unit) > ($1, $2) ORDER BY start_ns, unit LIMIT $3`, last.Start.UnixNano(), last.Unit, rollupWalkSize)
		if err != nil || len(parts) == 0 {
			return err
		}
		last = parts[len(parts)-1]
		if err := yield(store.RollupBatch{Parts: parts}); err != nil {
			return err
		}
	}
}
