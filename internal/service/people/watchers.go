package people

import (
	"context"
	"time"

	"github.com/kingfleet/kingfleet/internal/fleet"
	"github.com/kingfleet/kingfleet/internal/fleet/access"
)

// tokenListTime is how long a new token may go unknown to the broker.
const tokenListTime = time.Second

type tokenList struct {
	ids    map[string]bool
	readAt time.Time
}

// IdentifyWatcher checks the token of someone who would watch the statistics over MQTT. Every device's
// wrong key comes here too, so only a secret on a recent list of tokens costs the store a read.
func (s *Service) IdentifyWatcher(ctx context.Context, secret string) (access.Actor, error) {
	list, err := s.recentTokens(ctx)
	if err != nil {
		return access.Actor{}, err
	}
	if !list.ids[access.CredentialID(secret)] {
		return access.Actor{}, fleet.Unidentifiedf("the token is not valid")
	}
	caller, err := s.Identify(ctx, access.Token, secret)
	if err == nil && !caller.Role.AtLeast(access.Viewer) {
		return access.Actor{}, fleet.Forbiddenf("the statistics are not for residents")
	}
	return caller.Actor(), err
}

func (s *Service) recentTokens(ctx context.Context) (*tokenList, error) {
	now := time.Now()
	if list := s.tokens.Load(); list != nil && now.Sub(list.readAt) <= tokenListTime {
		return list, nil
	}
	tokens, err := s.store.Tokens(ctx)
	if err != nil {
		return nil, err
	}
	list := &tokenList{ids: make(map[string]bool), readAt: now}
	for _, token := range tokens {
		list.ids[token.ID] = true
	}
	s.tokens.Store(list)
	return list, nil
}
