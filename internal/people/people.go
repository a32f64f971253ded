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
	"github.com/kingfleet/kingfleet/internal/guess"
	"github.com/kingfleet/kingfleet/internal/store"
)

// People is safe for concurrent use.
type People struct {
	store   store.People
	hasher  *hasher
	guesses *guess.Limit
}

// New returns the door to the people in a store.
func New(store store.People) *People {
	return &People{store: store, hasher: newHasher(), guesses: guess.NewLimit("passwords")}
}

// A Grant is a new credential with its secret, which is not kept.
type Grant struct {
	fleet.Credential
	Secret string
}

func newGrant(kind fleet.CredentialKind, user string, lifetime time.Duration) Grant {
	secret := fleet.NewKey()
	return Grant{fleet.NewCredential(kind, secret, user, time.Now(), lifetime), secret}
}

// Identify says who holds a token or a session, and what they may do now.
func (p *People) Identify(ctx context.Context, kind fleet.CredentialKind, secret string) (fleet.Caller, error) {
	caller, err := p.holder(ctx, secret, kind)
	switch {
	case !errors.Is(err, fleet.ErrNotFound):
		return caller, err
	case kind == fleet.Session:
		return fleet.Caller{}, fleet.Unidentifiedf("the session has ended; sign in again")
	}
	return fleet.Caller{}, fleet.Unidentifiedf("the token is not valid here; use one that this server issued, and that has not expired or been revoked")
}

// holder returns fleet.ErrNotFound unless secret is a working credential of one of the kinds.
func (p *People) holder(ctx context.Context, secret string, kinds ...fleet.CredentialKind) (fleet.Caller, error) {
	credential, err := p.store.Credential(ctx, fleet.CredentialID(secret))
	switch {
	case err != nil:
		return fleet.Caller{}, err
	case !credential.Hash.Matches(secret) || credential.Expired(time.Now()) || !slices.Contains(kinds, credential.Kind):
		return fleet.Caller{}, fleet.ErrNotFound
	case credential.User == "":
		return fleet.Caller{Access: credential.Access, Credential: credential}, nil
	}

	user, err := p.store.User(ctx, credential.User)
	if err != nil {
		return fleet.Caller{}, err
	}
	access, some := user.Access, true
	if credential.Kind == fleet.Token {
		access, some = credential.Access.Within(user.Access)
	}
	if !some || user.Disabled {
		return fleet.Caller{}, fleet.ErrNotFound
	}
	return fleet.Caller{Access: access, User: &user, Credential: credential}, nil
}
