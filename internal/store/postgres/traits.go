package postgres

import (
	"math"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet/command"
)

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
	if q.Near == nil {
		return r.find(whereTrait, args)
	}
	return r.find(whereTraitNear, args)
}
