package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/kingfleet/kingfleet/internal/fleet"
)

func (s *Store) SaveToken(ctx context.Context, token fleet.Token) error {
	return s.execute(ctx, `
		INSERT INTO tokens (name, hash, created_ns) VALUES ($1, $2, $3)
		ON CONFLICT (name) DO UPDATE SET hash = excluded.hash, created_ns = excluded.created_ns`,
		token.Name, token.Hash[:], nanoTime(token.CreatedAt))
}

func (s *Store) Tokens(ctx context.Context) ([]fleet.Token, error) {
	return selectAll(ctx, s.feed, func(row pgx.CollectableRow) (token fleet.Token, err error) {
		err = row.Scan(&token.Name, hashColumn{&token.Hash}, (*nanoTime)(&token.CreatedAt))
		return token, err
	}, `SELECT name, hash, created_ns FROM tokens ORDER BY name`)
}
