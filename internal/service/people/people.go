// Package people owns users and the secrets that prove who is calling: passwords,
// sessions, API tokens and one-time links. It keeps nothing but rate limits in
// memory, so a revocation holds on every node as soon as it commits. Which role
// may reach which of its methods is left to the console.
package people

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/service/lockout"
	"github.com/kingfleet/kingfleet/internal/store"
)

// People is safe for concurrent use.
type People struct {
	store   store.People
	hasher  *hasher
	guesses *lockout.Limit
}

// New returns the door to the people in a store.
func New(store store.People) *People {
	return &People{store: store, hasher: newHasher(), guesses: lockout.NewLimit("passwords")}
}

// A Grant is a new credential with its secret, which is not kept.
type Grant struct {
	access.Credential
	Secret string
}

func newGrant(kind access.CredentialKind, user string, lifetime time.Duration) Grant {
	secret := fleet.NewKey()
	return Grant{access.NewCredential(kind, secret, user, time.Now(), lifetime), secret}
}

// Identify says who holds a token or a session, and what they may do now.
func (p *People) Identify(ctx context.Context, kind access.CredentialKind, secret string) (access.Caller, error) {
	caller, err := p.holder(ctx, secret, kind)
	switch {
	case !errors.Is(err, fleet.ErrNotFound):
		return caller, err
	case kind == access.Session:
		return access.Caller{}, fleet.Unidentifiedf("the session has ended; sign in again")
	}
	return access.Caller{}, fleet.Unidentifiedf("the token is not valid here; use one that this server issued, and that has not expired or been revoked")
}

// holder returns fleet.ErrNotFound unless secret is a working credential of one of the kinds.
func (p *People) holder(ctx context.Context, secret string, kinds ...access.CredentialKind) (access.Caller, error) {
	credential, err := p.store.Credential(ctx, access.CredentialID(secret))
	switch {
	case err != nil:
		return access.Caller{}, err
	case !credential.Hash.Matches(secret) || credential.Expired(time.Now()) || !slices.Contains(kinds, credential.Kind):
		return access.Caller{}, fleet.ErrNotFound
	case credential.User == "":
		return access.Caller{Access: credential.Access, Credential: credential}, nil
	}

	user, err := p.store.User(ctx, credential.User)
	if err != nil {
		return access.Caller{}, err
	}
	granted, some := user.Access, true
	if credential.Kind == access.Token {
		granted, some = credential.Access.Within(user.Access)
	}
	if !some || user.Disabled {
		return access.Caller{}, fleet.ErrNotFound
	}
	return access.Caller{Access: granted, User: &user, Credential: credential}, nil
}
