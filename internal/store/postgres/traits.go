package postgres

import (
	"context"
	"math"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
	"github.com/kingfleet/kingfleet/internal/store"
)

const (
	withTrait = ` trait <> '' AND trait = $1 AND place_ns >= $2 AND (place_ns, seq) < ($3, $4) `
	lastFirst = ` ORDER BY place_ns DESC, seq DESC LIMIT $5 `

	whereTrait     = `WHERE` + withTrait + lastFirst
	whereTraitNear = `WHERE seq = ANY(ARRAY(
		(SELECT DISTINCT ON (place_ns, seq) seq FROM device_commands WHERE device = ANY($6) AND` + withTrait + lastFirst + `)
		UNION ALL (SELECT seq FROM commands WHERE narrow_audience IS NULL AND` + withTrait + lastFirst + `)))` + lastFirst
)

func (s *Store) CommandsByTrait(ctx context.Context, q store.TraitQuery) ([]*command.Record, error) {
	where, args := byTrait(q)
	return s.commands(ctx, where, args...)
}

func (tx *commandTx) ByTrait(q store.TraitQuery) ([]*command.Record, error) {
	where, args := byTrait(q)
	return tx.find(where, args...)
}

func byTrait(q store.TraitQuery) (where string, args []any) {
	since, below := int64(0), int64(math.MaxInt64)
	if !q.Since.IsZero() {
		since = q.Since.UnixNano()
	}
	if q.Below.Seq != 0 {
		below = q.Below.At.UnixNano()
	}
	args = []any{string(q.Trait), since, below, q.Below.Seq, q.Limit}
	if q.Near == nil {
		return whereTrait, args
	}
	return whereTraitNear, append(args, q.Near)
}
