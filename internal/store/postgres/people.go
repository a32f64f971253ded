package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/store"
)

func (s *Store) ChangePeople(ctx context.Context, change store.PeopleChange) error {
	return s.write(ctx, func(tx *commandTx) error {
		if change.User != nil {
			if err := tx.saveUser(*change.User, change.Delete); err != nil {
				return err
			}
		}
		for _, id := range change.Revoke {
			tx.queue(`DELETE FROM credentials WHERE id = $1`, id).Exec(func(tag pgconn.CommandTag) error {
				if tag.RowsAffected() == 0 {
					return store.ErrStale
				}
				return nil
			})
		}
		for _, c := range change.Issue {
			// Nodes that start together each issue the same first token.
			tx.queue(`INSERT INTO credentials VALUES ($1, $2, $3, $4, $5::text::json) ON CONFLICT DO NOTHING`,
				c.ID, c.Kind, c.User, nanoTime(c.ExpiresAt), document{c})
		}
		return nil
	})
}

func (tx *commandTx) saveUser(user access.User, remove bool) error {
	found, err := collectIn(tx, tx.queue(`SELECT document FROM users WHERE name = $1`, user.Name), pgx.RowTo[access.User])
	switch stored := append(found, access.User{})[0]; {
	case err != nil:
		return err
	case !user.Follows(stored):
		return store.ErrStale
	case remove:
		tx.queue(`DELETE FROM users WHERE name = $1`, user.Name)
	default:
		tx.putUser(user)
	}
	return nil
}

func (tx *commandTx) putUser(user access.User) {
	tx.queue(`INSERT INTO users VALUES ($1, $2::text::json) ON CONFLICT (name) DO UPDATE SET document = excluded.document`, user.Name, document{user})
}

func (s *Store) User(ctx context.Context, name string) (access.User, error) {
	return selectDocument[access.User](ctx, s, access.NoSuchUser(name), `SELECT document FROM users WHERE name = $1`, name)
}

func (s *Store) Credential(ctx context.Context, id string) (access.Credential, error) {
	return selectDocument[access.Credential](ctx, s, access.NoSuchToken(id), `SELECT document FROM credentials WHERE id = $1`, id)
}

// selectDocument uses the feed's pool, so that slow reads of history keep nobody from sending an emergency.
func selectDocument[T any](ctx context.Context, s *Store, missing error, query, key string) (document T, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err = s.feed.QueryRow(ctx, query, searchable(key)).Scan(&document); errors.Is(err, pgx.ErrNoRows) {
		return document, missing
	}
	return document, err
}

func (s *Store) ListUsers(ctx context.Context, after string, limit int) ([]access.User, error) {
	return selectAll(ctx, s.pool, pgx.RowTo[access.User], `SELECT document FROM users WHERE name > $1 ORDER BY name LIMIT $2`, searchable(after), limit)
}

func (s *Store) CredentialsOf(ctx context.Context, user string) ([]access.Credential, error) {
	return selectAll(ctx, s.pool, pgx.RowTo[access.Credential], `SELECT document FROM credentials WHERE holder = $1`, searchable(user))
}

func (s *Store) Tokens(ctx context.Context) ([]access.Credential, error) {
	return selectAll(ctx, s.pool, pgx.RowTo[access.Credential], `SELECT document FROM credentials WHERE kind = 'token'`)
}

func (s *Store) PruneCredentials(ctx context.Context, now time.Time) error {
	return s.deleteOld(ctx, "credentials", "expires_ns", now)
}

// deleteOld removes, in short transactions, the rows whose time in a column is before a bound.
func (s *Store) deleteOld(ctx context.Context, table, column string, before time.Time) error {
	for {
		gone, err := selectAll(ctx, s.pool, pgx.RowTo[bool],
			`DELETE FROM `+table+` WHERE ctid = ANY(ARRAY(SELECT ctid FROM `+table+` WHERE `+column+` < $1 LIMIT $2)) RETURNING true`,
			nanoTime(before), pruneBatch)
		if len(gone) < pruneBatch {
			return err
		}
	}
}
