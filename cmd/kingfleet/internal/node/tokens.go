package node

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
	"github.com/kingfleet/kingfleet/internal/service/people"
	"github.com/kingfleet/kingfleet/internal/store"
)

// tokenListTime is how long a new token may go unknown to the broker.
const tokenListTime = time.Second

// watcherTokens checks the tokens of those who watch the statistics over MQTT.
// Every device's wrong key comes here too, so only a secret on a recent list of
// tokens costs the store a read.
type watcherTokens struct {
	store  store.People
	people *people.People
	known  atomic.Pointer[tokenList]
}

type tokenList struct {
	ids    map[string]bool
	readAt time.Time
}

func (t *watcherTokens) authenticate(ctx context.Context, secret string) (access.Actor, error) {
	list, err := t.list(ctx)
	if err != nil {
		return access.Actor{}, err
	}
	if !list.ids[access.CredentialID(secret)] {
		return access.Actor{}, fleet.Unidentifiedf("the token is not valid")
	}
	caller, err := t.people.Identify(ctx, access.Token, secret)
	if err == nil && !caller.Role.AtLeast(access.Viewer) {
		return access.Actor{}, fleet.Forbiddenf("the statistics are not for residents")
	}
	return caller.Actor(), err
}

func (t *watcherTokens) list(ctx context.Context) (*tokenList, error) {
	now := time.Now()
	if list := t.known.Load(); list != nil && now.Sub(list.readAt) <= tokenListTime {
		return list, nil
	}
	tokens, err := t.store.Tokens(ctx)
	if err != nil {
		return nil, err
	}
	list := &tokenList{ids: make(map[string]bool), readAt: now}
	for _, token := range tokens {
		list.ids[token.ID] = true
	}
	t.known.Store(list)
	return list, nil
}
