package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet/job"
)

func (s *Store) SaveInstance(ctx context.Context, i job.Instance) error {
	return s.execute(ctx, `INSERT INTO instances VALUES ($1, $2, $3) ON CONFLICT (namespace, address) DO UPDATE SET expires_ns = $3`,
		i.Namespace, i.Address, nanoTime(i.ExpiresAt))
}

func (s *Store) DeleteInstance(ctx context.Context, namespace, address string) error {
	return s.execute(ctx, `DELETE FROM instances WHERE namespace = $1 AND address = $2`, namespace, address)
}

func (s *Store) Instances(ctx context.Context, namespace string, now time.Time) ([]job.Instance, error) {
	where, args := `expires_ns > $1`, []any{nanoTime(now)}
	if namespace != "" {
		where, args = where+` AND namespace = $2`, append(args, searchable(namespace))
	}
	return selectAll(ctx, s.pool, func(row pgx.CollectableRow) (i job.Instance, err error) {
		err = row.Scan(&i.Namespace, &i.Address, (*nanoTime)(&i.ExpiresAt))
		return i, err
	}, `SELECT * FROM instances WHERE `+where+` ORDER BY namespace, address`, args...)
}

func (s *Store) PruneInstances(ctx context.Context, now time.Time) error {
	return s.execute(ctx, `DELETE FROM instances WHERE expires_ns <= $1`, nanoTime(now))
}
