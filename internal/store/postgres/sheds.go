package postgres

import (
	"context"
	"math"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

func (s *Store) ShedsBefore(ctx context.Context, last *fleet.Record, limit int) ([]*fleet.Record, error) {
	end, seq := int64(math.MaxInt64), fleet.Seq(0)
	if last != nil {
		end, seq = last.SendUntil(true).UnixNano(), last.Seq
	}
	return s.commands(ctx, `
		WHERE name IN ('shed', 'restore', 'cancel') AND sender_kind <> 'event' AND (coalesce(ends_ns, expires_ns), seq) < ($1, $2)
		ORDER BY coalesce(ends_ns, expires_ns) DESC, seq DESC LIMIT $3`, end, seq, limit)
}
