package node

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/store"
)

const (
	adminName = "admin"

	// tokenCacheTime is how long a replaced token may still work, and spares the store a read for each request.
	tokenCacheTime = time.Second
)

// tokens checks API tokens against a recent copy of the stored ones.
type tokens struct {
	store  store.Tokens
	cached atomic.Pointer[tokenList]
}

type tokenList struct {
	tokens []fleet.Token
	readAt time.Time
}

// setUp stores the given administrator token. If there is none at all, it makes and returns one.
func (t *tokens) setUp(ctx context.Context, given string) (made string, err error) {
	if given == "" {
		if stored, err := t.store.Tokens(ctx); err != nil || len(stored) > 0 {
			return "", err
		}
		made = fleet.NewKey()
		given = made
	}
	return made, t.store.SaveToken(ctx, fleet.Token{Name: adminName, Hash: fleet.HashKey(given), CreatedAt: time.Now().UTC()})
}

func (t *tokens) authenticate(ctx context.Context, secret string) (fleet.Actor, error) {
	list := t.cached.Load()
	if now := time.Now(); list == nil || now.Sub(list.readAt) > tokenCacheTime {
		stored, err := t.store.Tokens(ctx)
		if err != nil {
			return fleet.Actor{}, err
		}
		list = &tokenList{stored, now}
		t.cached.Store(list)
	}
	i := slices.IndexFunc(list.tokens, func(token fleet.Token) bool { return token.Hash.Matches(secret) })
	if i < 0 {
		return fleet.Actor{}, fleet.NotFoundf("the token is not valid")
	}
	return fleet.Actor{Kind: fleet.ByPerson, Name: list.tokens[i].Name}, nil
}
