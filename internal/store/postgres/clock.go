package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/store"
)

func (s *Store) ClockMark(ctx context.Context) (store.ClockMark, error) {
	marks, err := selectAll(ctx, s.pool, pgx.RowTo[store.ClockMark], `SELECT mark FROM clock`)
	if len(marks) == 0 {
		return store.ClockMark{}, err
	}
	return marks[0], err
}

func (s *Store) SaveClockMark(ctx context.Context, mark store.ClockMark) error {
	return s.execute(ctx, `INSERT INTO clock (mark) VALUES ($1) ON CONFLICT (only_row) DO UPDATE SET mark = excluded.mark`, mark)
}
